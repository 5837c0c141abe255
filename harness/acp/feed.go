package acp

import (
	"context"
	"encoding/json"
	"sync"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/prose"
	"example.com/runhost/harness/internal/tally"
	"example.com/runhost/protocol"
)

// A feed turns what the agent sends into events. It owns all of a session's changing state.
type feed struct {
	name   string
	sink   harness.Sink
	access harness.Access
	cancel func() // asks the agent to end the turn; does not block

	mu        sync.Mutex
	sessionID string
	live      bool // from the first prompt until Close; earlier updates replay history
	text      *prose.Relay
	messageID string
	calls     []*toolCall // open, oldest first
	meter     meter
	turn      *turn // nil between turns
}

type turn struct {
	done     <-chan struct{} // closed when the host cancels it
	pausing  bool            // it is to end at the next boundary
	paused   bool            // it was cancelled for that
	cutShort bool            // it has ended without its answer
	unread   []string        // guidance that no response is known to have followed
	due      int             // how much of unread came before the last boundary, and so is in the request after it
}

// running reports whether the agent is meant to go on working.
func (t *turn) running() bool {
	if t == nil || t.paused {
		return false
	}
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

func newFeed(name string, req harness.Request, sink harness.Sink, cancel func()) *feed {
	return &feed{name: name, sink: sink, access: req.Access, cancel: cancel, text: prose.New(req, sink)}
}

// follow says which session is ours.
func (f *feed) follow(sessionID string, charged tally.Tally) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sessionID, f.meter.charged = sessionID, charged
}

func (f *feed) begin(ctx context.Context) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.text.Answer() // what was said between turns does not answer this one
	f.live, f.turn = true, &turn{done: ctx.Done()}
	f.meter.beginTurn()
}

// end closes the turn, which was cut short or else reached its answer.
func (f *feed) end(tokens protocol.Tokens, cutShort bool) harness.Outcome {
	f.mu.Lock()
	defer f.mu.Unlock()
	t := f.turn
	f.turn, t.cutShort = nil, cutShort
	f.chargeTokens(tokens)
	outcome := harness.Outcome{Answer: f.text.Answer()}
	f.abortCalls()
	if cutShort {
		outcome.Paused, outcome.Undelivered = t.paused, t.unread
	}
	return outcome
}

// close sends the last events. The agent must be gone.
func (f *feed) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.text.End()
	f.abortCalls()
	f.live = false
}

func (f *feed) pause() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.turn != nil {
		f.turn.pausing = true
	}
}

// unpause withdraws a pause that has not taken hold, and returns the turn if it is running.
func (f *feed) unpause() *turn {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.turn.running() {
		return nil
	}
	f.turn.pausing = false
	return f.turn
}

// steered notes guidance that the agent took. It reports false if t has meanwhile ended in a way that may have lost it.
func (f *feed) steered(t *turn, text string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	t.unread = append(t.unread, text)
	return !t.cutShort
}

// atBoundary follows the last of a response's tool calls. It honours a pause, unless cancelling could
// drop guidance that the agent still holds.
func (f *feed) atBoundary() {
	t := f.turn
	if !t.running() {
		return
	}
	if t.due = len(t.unread); t.pausing && t.due == 0 {
		t.paused = true
		f.cancel()
	}
}

func (f *feed) notification(method string, params json.RawMessage) {
	if method != "session/update" {
		return
	}
	u := parseUpdate(params)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.live || len(u.sessionID) > 0 && !equalsString(u.sessionID, f.sessionID) {
		return
	}
	switch string(u.kind) {
	case `"agent_message_chunk"`:
		f.chunk(u)
	case `"tool_call"`:
		f.toolUpdate(u, f.openCall(u))
	case `"tool_call_update"`:
		f.toolUpdate(u, f.findCall(u))
	case `"usage_update"`:
		f.charge(u.cost)
	}
}

func (f *feed) chunk(u update) {
	if string(u.messageID) != f.messageID && len(u.messageID) > 0 {
		f.messageID = string(u.messageID)
		f.text.End()
	}
	for name, value := range link.Members(u.content) {
		if string(name) == "text" {
			for piece := range stringPieces(value, prose.MaxPiece) {
				f.text.Write(piece)
			}
		}
	}
}
