// Package stub is a deterministic agent that starts no process and asks no model. It lets
// an orchestrator test its side of the protocol.
package stub

import (
	"cmp"
	"context"
	"sync"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// Harness opens sessions that say what they work on, wait, and report it completed.
type Harness struct {
	Delay time.Duration // how long a turn takes
}

// Check always succeeds.
func (Harness) Check(_ context.Context, req harness.Request) (harness.Readiness, error) {
	return harness.Readiness{Model: model(req)}, nil
}

// Open never fails.
func (h Harness) Open(_ context.Context, req harness.Request, sink harness.Sink) (harness.Session, error) {
	sink.Identify(harness.Identity{Model: model(req)})
	return &session{task: req.Task, delay: h.Delay, sink: sink}, nil
}

// Describe says that the stub bills nobody and edits nothing.
func (Harness) Describe(protocol.Candidate) harness.Description {
	return harness.Description{Payment: harness.ByPlan, HoldsReadOnly: true}
}

func model(req harness.Request) string { return cmp.Or(req.Model, "stub/parent") }

type session struct {
	task  string
	delay time.Duration
	sink  harness.Sink

	mu      sync.Mutex
	running bool
	resumed chan struct{} // not nil while paused
}

func (s *session) Turn(ctx context.Context, _ string) (harness.Outcome, error) {
	s.mu.Lock()
	s.running, s.resumed = true, nil
	s.mu.Unlock()
	s.sink.Event(protocol.TextOutput{Text: "Working on " + s.task})
	s.sink.Working()

	select {
	case <-time.After(s.delay):
	case <-ctx.Done():
		return harness.Outcome{}, ctx.Err()
	}
	for resumed := s.finishUnlessPaused(); resumed != nil; resumed = s.finishUnlessPaused() {
		select {
		case <-resumed:
		case <-ctx.Done():
			return harness.Outcome{}, ctx.Err()
		}
	}
	return harness.Outcome{Answer: "Completed: " + s.task}, nil
}

func (s *session) finishUnlessPaused() (resumed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = s.resumed != nil
	return s.resumed
}

func (s *session) Steer(_ context.Context, text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.running {
		return harness.ErrNotDelivered
	}
	if text != "" {
		s.sink.Event(protocol.TextOutput{Text: "Steer received: " + text})
	}
	if s.resumed != nil {
		close(s.resumed)
		s.resumed = nil
	}
	return nil
}

func (s *session) Pause(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running && s.resumed == nil {
		s.resumed = make(chan struct{})
	}
	return nil
}

func (*session) Close(context.Context) error { return nil }
