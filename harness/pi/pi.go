// Package pi runs the Pi coding agent over `pi --mode rpc`.
//
// An embedded extension asks the adapter before each model request, tool call and compaction.
// Guidance, pauses and cancellation are the answers at those gates, so none of them races Pi: a
// message waits here, not in Pi's queue, until a request is sure to follow.
package pi

import (
	"context"
	"os"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
)

const (
	// minVersion is the oldest Pi that is known to have every event the extension relies on.
	minVersion = "1.10.0"
	install    = "install it with `npm install -g @earendil-works/pi-coding-agent`, on Node 22.19 or later"
)

// Harness launches Pi. The zero value is ready to use.
type Harness struct{}

// Check implements [harness.Harness]. It shows that a credential is present, not that it is valid.
func (Harness) Check(ctx context.Context, req harness.Request) (harness.Readiness, error) {
	req.Resume = ""
	// Online, Pi would install the packages that the user's settings name.
	s, ready, err := start(ctx, req, link.Discard, "--offline")
	if err != nil {
		return harness.Readiness{}, err
	}
	s.abandon(ctx)
	return ready, nil
}

// Open implements [harness.Harness]. The session is a [harness.Adviser].
func (Harness) Open(ctx context.Context, req harness.Request, sink harness.Sink) (harness.Session, error) {
	s, _, err := start(ctx, req, sink)
	if err != nil {
		return nil, err
	}
	s.link.StartLog()
	return s, nil
}

// start launches Pi and settles its model, effort and payer. On an error nothing is left.
func start(ctx context.Context, req harness.Request, sink harness.Sink, flags ...string) (s *session, ready harness.Readiness, err error) {
	route, err := newRoute(req)
	if err != nil {
		return nil, ready, err
	}
	if s, err = launch(req, sink, route, flags); err != nil {
		return nil, ready, err
	}
	var identity harness.Identity
	if ready.Version, err = s.greet(ctx); err == nil {
		identity, err = s.configure(ctx, route)
	}
	if err != nil {
		s.abandon(ctx)
		return nil, ready, err
	}
	sink.Identify(identity)
	ready.Model, ready.Billing = identity.Model, identity.Billing
	return s, ready, nil
}

// abandon ends a session that has had no turn, and removes its files.
func (s *session) abandon(ctx context.Context) {
	s.link.Close(ctx)
	os.RemoveAll(s.dir)
}
