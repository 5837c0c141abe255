package claude

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
)

// interruptPatience bounds the wait for an interrupted turn's end, which normally takes 50 ms.
const interruptPatience = 3 * time.Second

// A session is one running CLI.
type session struct {
	poster
	req   harness.Request
	sink  harness.Sink
	calls link.Calls[string, response]

	relay   atomic.Pointer[relay]         // nil until the handshake is over
	turn    atomic.Pointer[turn]          // nil between turns
	overage atomic.Pointer[harness.Error] // set while a turn would be extra usage that is not allowed
	closing atomic.Bool

	refusal error         // why the CLI gave up during the handshake; the reader's until done
	done    chan struct{} // closed once the CLI is gone and the sink will not be called again
}

var _ harness.Adviser = (*session)(nil)

func newSession(req harness.Request, sink harness.Sink, l *link.Link, tidy func()) *session {
	s := &session{poster: poster{l}, req: req, sink: sink, done: make(chan struct{})}
	l.Listen(s.handle)
	go func() {
		defer close(s.done)
		defer tidy()
		<-l.Done()
		if r := s.relay.Load(); r != nil {
			r.finish()
		}
	}()
	return s
}

// handle takes each message. Those that the handshake needs are handled here, the rest by the relay.
func (s *session) handle(message []byte) {
	r := s.relay.Load()
	switch kind := link.Text(message, "type"); {
	case kind == "control_response":
		var answer response
		if json.Unmarshal(link.Field(message, "response"), &answer) == nil && (r == nil || !r.takeReading(answer)) {
			s.calls.Resolve(answer.ID, answer)
		}
	case r != nil:
		r.handle(kind, message)
	case kind == "control_request":
		s.answer(parseQuestion(message))
	case kind == "result":
		s.refusal = parseResult(message).failure(apiError{})
	}
}

// Turn implements [harness.Session].
func (s *session) Turn(ctx context.Context, prompt string) (harness.Outcome, error) {
	// The CLI tells of extra usage only when that changes, so a second turn would go unnoticed.
	if limit := s.overage.Load(); limit != nil && (limit.ResetsAt.IsZero() || time.Now().Before(limit.ResetsAt)) {
		return harness.Outcome{}, limit
	}
	t := newTurn(ctx, s.poster)
	s.turn.Store(t)
	defer s.turn.Store(nil)
	if s.closing.Load() { // checked after the store, so that Close either sees the turn or is seen
		t.abort(closedError())
	}
	err := t.begin(prompt)
	if err == nil {
		err = s.await(t)
	}
	outcome := t.conclude()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return outcome, err
}

// await returns how a turn ended. An ending that the CLI has reported outranks its later exit.
func (s *session) await(t *turn) error {
	select {
	case <-t.ended:
	case <-s.done:
	case <-t.ctx.Done():
		s.stop(t)
	}
	if cause := context.Cause(t.ctx); cause != nil {
		return cause
	}
	select {
	case <-t.ended:
		return t.failure
	default:
		return s.link.Err()
	}
}

// stop interrupts a turn and waits for its result, which holds the last usage. It also waits for the
// receipt, so that the interrupt cannot hit the next turn. A CLI that does not comply is killed.
func (s *session) stop(t *turn) {
	ctx, cancel := context.WithTimeout(context.Background(), interruptPatience)
	defer cancel()
	if s.call(ctx, interruptRequest(), nil) == nil {
		select {
		case <-t.ended:
			return
		case <-s.done:
		case <-ctx.Done():
		}
	}
	s.shutDown(ctx)
}

// Steer implements [harness.Session]. The text waits for the gate after the next tool call.
func (s *session) Steer(_ context.Context, text string) error {
	if t := s.turn.Load(); t != nil && t.steer(text) {
		return nil
	}
	return harness.ErrNotDelivered
}

// Pause implements [harness.Session] by holding the CLI at its next gate.
func (s *session) Pause(context.Context) error {
	if t := s.turn.Load(); t != nil {
		t.pause()
	}
	return nil
}

// Advise implements [harness.Adviser].
func (s *session) Advise(text string) {
	if t := s.turn.Load(); t != nil {
		t.advise(text)
	}
}

// Close implements [harness.Session].
func (s *session) Close(ctx context.Context) error {
	s.shutDown(ctx)
	return nil
}

func (s *session) shutDown(ctx context.Context) {
	s.closing.Store(true)
	if t := s.turn.Load(); t != nil {
		t.halt(closedError()) // the end of input alone would open the gates and let the turn run on
	}
	s.link.Close(ctx)
	<-s.done
}

func closedError() error { return harness.Errorf(harness.Crash, "claude: %w", link.ErrClosed) }
