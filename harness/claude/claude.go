// Package claude drives Claude Code over its bidirectional stream-json protocol.
//
// One process serves a whole session. The adapter registers hooks before each tool call, after each
// batch of calls and around compaction, and the CLI waits at these gates for an answer. At each it
// reads the CLI's usage counters and only then lets it pass, so one mechanism gives live cost, the
// pause, guidance, advice and a stop that starts no further request. The host's tools are an MCP
// server inside the same stream.
//
// The link's reader handles every message and never waits. What it shares with the host's calls is in [turn].
package claude

import (
	"context"
	"fmt"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
)

// minVersion is a floor. What a later version lacks shows when the feature is first asked for.
const minVersion = "2.1.0"

// Harness launches the `claude` in the request's PATH. The zero value is ready to use.
type Harness struct{}

// Check starts the CLI as Open does, saves no session, and reports the account that it would use.
func (Harness) Check(ctx context.Context, req harness.Request) (harness.Readiness, error) {
	req.Resume, req.Tools = "", nil
	s, readiness, err := start(ctx, req, link.Discard, "--no-session-persistence")
	if err != nil {
		return harness.Readiness{}, err
	}
	return readiness, s.Close(ctx)
}

// Open starts or resumes a session. The result is also a [harness.Adviser].
func (Harness) Open(ctx context.Context, req harness.Request, sink harness.Sink) (harness.Session, error) {
	s, _, err := start(ctx, req, sink)
	if err != nil {
		return nil, err
	}
	s.link.StartLog()
	return s, nil
}

// ImpliesWrite implements [harness.WriteImplier]: it is true for a permission mode that allows edits.
func (Harness) ImpliesWrite(args []string) bool {
	req, err := absorbArgs(harness.Request{Args: args})
	return err == nil && req.Access == harness.Write
}

func start(ctx context.Context, req harness.Request, sink harness.Sink, flags ...string) (*session, harness.Readiness, error) {
	req, err := absorbArgs(req)
	if err != nil {
		return nil, harness.Readiness{}, err
	}
	env := environment(req, sink)
	version, err := link.Version(ctx, req, command(env, "--version"), minVersion)
	if err != nil {
		return nil, harness.Readiness{}, err
	}
	id := sessionID(req)
	l, err := link.Start(req, sink, command(env, append(flags, arguments(req, id)...)...))
	if err != nil {
		return nil, harness.Readiness{}, err
	}
	s := newSession(req, sink, l)
	identity, err := s.handshake(ctx, id)
	if err != nil {
		s.shutDown(ctx)
		if s.refusal != nil { // it says more than the exit that follows it
			err = s.refusal
		}
		return nil, harness.Readiness{}, err
	}
	return s, harness.Readiness{Version: version, Model: identity.Model, Billing: identity.Billing}, nil
}

// handshake registers the gates and the host's tools, checks what the CLI reports, and identifies the session.
func (s *session) handshake(ctx context.Context, id string) (harness.Identity, error) {
	var hello struct {
		Account account `json:"account"`
		Models  catalog `json:"models"`
	}
	request := object{"subtype": "initialize", "hooks": gateHooks()}
	if len(s.req.Tools) > 0 {
		request["sdkMcpServers"] = []string{serverName}
	}
	if instructions := agentsFile(s.req.Dir, s.sink); instructions != "" {
		request["appendSystemPrompt"] = instructions
	}
	if err := s.call(ctx, request, &hello); err != nil {
		return harness.Identity{}, err
	}
	billing, err := hello.Account.billing(s.req.Auth)
	if err != nil {
		return harness.Identity{}, err
	}
	if err := hello.Models.check(s.req, s.sink); err != nil {
		return harness.Identity{}, err
	}

	// A resumed session's counters go on from what was saved, which only the CLI knows.
	var baseline reading
	if err := s.call(ctx, usageRequest(), &baseline); err != nil {
		return harness.Identity{}, fmt.Errorf("read the usage so far: %w", err)
	}
	identity := harness.Identity{Model: s.req.Model, ID: id, Billing: billing}
	s.sink.Identify(identity)
	s.relay.Store(newRelay(s, identity, baseline.Session.Models))
	return identity, nil
}
