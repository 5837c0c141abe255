package codex

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"example.com/runhost/harness"
)

// guidance is a text that Steer has sent.
type guidance struct {
	id, text string
	recorded bool // it is in the thread's history, so the next request has it
	read     bool // a response has followed
}

// Steer implements [harness.Session].
func (s *session) Steer(ctx context.Context, text string) error {
	s.steering.Lock()
	defer s.steering.Unlock()
	g := &guidance{id: rand.Text(), text: text}

	s.mu.Lock()
	t := s.turn
	if t == nil || t.id == "" || t.status != "" || t.cause != nil || t.pausing && !t.calling {
		s.mu.Unlock() // the turn is over, or an interrupt is on its way
		return harness.ErrNotDelivered
	}
	t.pausing = false
	if text == "" {
		s.mu.Unlock()
		return nil
	}
	t.guidance = append(t.guidance, g)
	params := s.steerParams(t.id, g.id, text)
	s.mu.Unlock()

	err := s.callDuring(ctx, t, "turn/steer", params)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil || g.recorded {
		return nil
	}
	t.guidance = slices.DeleteFunc(t.guidance, func(other *guidance) bool { return other == g })
	if refused(err) || t.live.Err() != nil || s.link.Err() != nil {
		return harness.ErrNotDelivered
	}
	return err
}

func (s *session) steerParams(turnID, messageID, text string) object {
	return object{"threadId": s.threadID, "expectedTurnId": turnID, "clientUserMessageId": messageID, "input": textInput(text)}
}

// callDuring makes a call, and stops waiting for its answer when the turn is over.
func (s *session) callDuring(ctx context.Context, t *turn, method string, params object) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.live, cancel)()
	return s.conn.Call(ctx, method, params, nil)
}

// recorded notes that Codex has put a steered message into the thread's history.
func (s *session) recorded(t *turn, messageID string) {
	s.adviser.delivered(messageID)
	for _, g := range t.guidance {
		g.recorded = g.recorded || g.id == messageID
	}
}

// responding notes that the model is at work on all that was recorded so far.
func (t *turn) responding() {
	t.progressed()
	t.responded = true
	for _, g := range t.guidance {
		g.read = g.recorded
	}
}

// undelivered returns the guidance that needs another turn. Codex forgets what an interrupted turn
// had not recorded, and never answers what it records as a turn completes.
func (t *turn) undelivered() (texts []string) {
	for _, g := range t.guidance {
		if !g.recorded || !g.read && t.status == "completed" {
			texts = append(texts, g.text)
		}
	}
	return texts
}

// Pause implements [harness.Session]. Codex has no gate, so a pause ends the turn: at once, or
// when the tool calls in flight have returned.
func (s *session) Pause(ctx context.Context) error {
	s.mu.Lock()
	t := s.turn
	if t == nil || t.pausing || t.cause != nil {
		s.mu.Unlock()
		return nil
	}
	t.pausing = true
	if t.status != "" || t.id == "" { // only sub-agents are at work
		s.halt(errPaused)
	}
	now, ref := !t.calling && t.cause == nil, turnRef(s.threadID, t.id)
	s.mu.Unlock()
	if !now {
		return nil
	}

	err := s.callDuring(ctx, t, "turn/interrupt", ref)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case t.status != "" || t.live.Err() != nil:
		return nil
	case err == nil:
		s.thread(s.threadID).interrupted = true
		s.halt(errPaused)
		return nil
	case refused(err):
		t.pausing = false
	}
	return fmt.Errorf("pause codex: %w", err)
}

// toolCalled notes that the model has called a tool, so that another request will follow.
func (s *session) toolCalled(t *turn) {
	t.calling, t.answered = true, false
	s.adviser.open(t.id)
}

// toolsReturned is the boundary between two requests of a thread.
func (s *session) toolsReturned(threadID string) {
	if s.turn != nil {
		s.turn.abandonCalls(threadID)
	}
	t := s.turnOf(threadID)
	if t == nil {
		return
	}
	s.adviser.shut()
	if t.calling && t.pausing {
		s.halt(errPaused)
	}
	t.calling = false
}
