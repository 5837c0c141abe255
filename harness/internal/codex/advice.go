package codex

import (
	"crypto/rand"
	"slices"
	"sync"
)

// Advise implements [harness.Adviser].
func (s *session) Advise(text string) { s.adviser.add(text) }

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

func (a *adviser) add(text string) {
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
