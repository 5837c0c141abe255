package codex

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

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
	if err == nil || t.status != "" || t.live.Err() != nil {
		return nil
	}
	if refused(err) {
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

// spareAdvice ends a turn that has its answer if advice came too late for it, since Codex would
// make another request for the advice alone.
func (s *session) spareAdvice(t *turn) {
	waiting := slices.ContainsFunc(t.guidance, func(g *guidance) bool { return !g.recorded })
	if t.answered && !waiting && s.adviser.inTransit() {
		s.halt(errAnswered)
	}
}

func (s *session) sendAdvice(turnID, text string) (messageID string) {
	messageID = rand.Text()
	s.tell("turn/steer", s.steerParams(turnID, messageID, text))
	return messageID
}

// An adviser holds remarks back until a tool call is in flight. It has a lock of its own because
// Advise may be called from within the sink.
type adviser struct {
	send func(turnID, text string) (messageID string) // never blocks

	mu        sync.Mutex
	expecting bool   // a turn is running
	turnID    string // set while a tool call is in flight
	held      []string
	sent      []string // the ids of the messages that Codex has yet to record
}

// Advise implements [harness.Adviser].
func (a *adviser) Advise(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.expecting && text != "" {
		a.held = append(a.held, text)
		a.flush()
	}
}

func (a *adviser) flush() {
	if a.turnID == "" {
		return
	}
	for _, text := range a.held {
		a.sent = append(a.sent, a.send(a.turnID, text))
	}
	a.held = nil
}

// expect marks the start or the end of a turn. No advice crosses either.
func (a *adviser) expect(running bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.expecting, a.turnID, a.held, a.sent = running, "", nil, nil
}

func (a *adviser) open(turnID string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.turnID = turnID
	a.flush()
}

func (a *adviser) shut() { a.open("") }

func (a *adviser) delivered(messageID string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sent = slices.DeleteFunc(a.sent, func(id string) bool { return id == messageID })
}

func (a *adviser) inTransit() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.sent) > 0
}
