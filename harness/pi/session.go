package pi

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
)

// abortWait is how long Pi may take to wind down a cancelled turn before it is killed.
const abortWait = 2 * time.Second

type object = map[string]any

// A session is one Pi process.
type session struct {
	req  harness.Request
	sink harness.Sink
	dir  string // holds the extension and the session file
	env  []string
	link *link.Link

	calls   link.Calls[string, gjson.Result]
	catalog atomic.Pointer[catalog] // set as Pi starts

	inTurn sync.Mutex // held throughout Turn, so that Close can wait for it

	// mu is never held during a call of the sink, which may call Advise.
	mu   sync.Mutex
	turn *turn // nil between turns
}

// A turn is one of Pi's runs, from a prompt to agent_settled.
type turn struct {
	ctx     context.Context
	tools   *toolCalls
	settled chan struct{} // closed when Pi has nothing left to do

	// Guarded by the session's mu.
	gates
	answer       string
	status       int            // of the latest HTTP response, if Pi told it
	failure      *harness.Error // why the latest request failed; nil if it did not
	failingSince time.Time      // of the current series of retries
	over         bool           // settled is closed
}

func newTurn(ctx context.Context) *turn {
	return &turn{ctx: ctx, tools: &toolCalls{ctx: ctx}, settled: make(chan struct{})}
}

// update changes the running turn, and reports whether there is one.
func (s *session) update(change func(*turn)) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn == nil || s.turn.over {
		return false
	}
	change(s.turn)
	return true
}

// send queues a line for Pi. It can fail only if Pi is gone or deaf, which the turn learns by itself.
func (s *session) send(line object) { _ = s.link.Send(context.Background(), line) }

func (s *session) Turn(ctx context.Context, prompt string) (harness.Outcome, error) {
	s.inTurn.Lock()
	defer s.inTurn.Unlock()
	t := newTurn(ctx)
	s.mu.Lock()
	s.turn = t
	s.mu.Unlock()

	err := s.run(t, prompt)

	s.mu.Lock()
	s.turn = nil
	s.mu.Unlock()
	t.tools.abandon(s.sink)
	if err == nil && t.failure != nil {
		err = t.failure
	}
	return harness.Outcome{Answer: t.answer, Undelivered: append(t.sent, t.guidance...)}, err
}

func (s *session) run(t *turn, prompt string) error {
	if strings.HasPrefix(prompt, "/") {
		prompt = " " + prompt // or Pi would take it for a command, a skill or a template
	}
	if err := s.link.Send(t.ctx, object{"type": "prompt", "message": prompt}); err != nil {
		return err
	}
	select {
	case <-t.settled:
	case <-s.link.Done():
	case <-t.ctx.Done():
		s.interrupt(t)
	}
	if err := t.ctx.Err(); err != nil {
		return err
	}
	select {
	case <-t.settled: // the result stands, even if Pi then died
		return nil
	default:
		return s.link.Err()
	}
}

// interrupt ends a cancelled turn. Should the abort overtake the prompt, the first gate stops the run.
func (s *session) interrupt(t *turn) {
	s.send(object{"type": "abort"})
	s.update(s.reviewGates)
	select {
	case <-t.settled:
	case <-s.link.Done():
	case <-time.After(abortWait):
		s.link.Close(t.ctx)
	}
}

// settle ends the turn.
func (s *session) settle(aborted bool) {
	s.update(func(t *turn) {
		if aborted && t.failure == nil {
			t.failure = harness.Errorf(harness.Agent, "the turn was aborted from within Pi")
		}
		t.over = true
		close(t.settled)
	})
}

func (s *session) Steer(_ context.Context, text string) error {
	running := s.update(func(t *turn) {
		if text != "" {
			t.guidance = append(t.guidance, text)
		}
		t.paused = false
		s.reviewGates(t)
	})
	if !running {
		return harness.ErrNotDelivered
	}
	return nil
}

func (s *session) Pause(context.Context) error {
	s.update(func(t *turn) { t.paused = true })
	return nil
}

func (s *session) Advise(text string) {
	s.update(func(t *turn) { t.advice = append(t.advice, text) })
}

func (s *session) Close(ctx context.Context) error {
	s.link.Close(ctx)
	s.inTurn.Lock()
	defer s.inTurn.Unlock()
	return nil
}
