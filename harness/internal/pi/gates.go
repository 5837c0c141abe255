package pi

import (
	"slices"
	"strings"
)

// A gate is a point at which the extension waits for a reply.
type gate string

const (
	gateStart      gate = "start"      // a run begins, or goes on after a failure
	gateRequest    gate = "request"    // a model request is about to leave; too late to add to it
	gateTool       gate = "tool"       // a tool is about to run
	gateResults    gate = "results"    // a response's tools have all finished
	gateAnswer     gate = "answer"     // a response called no tool
	gateCompaction gate = "compaction" // the history is about to be summarised
	gateWarming    gate = "warming"    // Pi would pay to keep its prompt cache alive
)

// A gateReply tells the extension what to do. The zero value lets Pi go on.
type gateReply struct {
	Abort   bool   `json:"abort,omitempty"`
	Skip    bool   `json:"skip,omitempty"`
	Message string `json:"message,omitempty"`
}

// gates is the state that decides the replies within a turn.
type gates struct {
	paused   bool
	givenUp  bool // on a failure that Pi would go on retrying
	answered bool // no request is due unless guidance calls for one

	guidance []string // accepted, and waiting for a gate
	sent     []string // handed to Pi, and not yet in its history
	advice   []string

	held []dialog // the gates at which Pi waits for a pause to lift
}

// A dialog is a question of the extension that is yet to be answered.
type dialog struct {
	id   string
	gate gate
}

// decide returns the reply at a gate, or false if Pi must wait there.
func (g *gates) decide(at gate, cancelled bool) (gateReply, bool) {
	switch {
	case at == gateWarming:
		return gateReply{Skip: cancelled || g.paused}, true
	case cancelled || g.givenUp:
		return gateReply{Abort: true}, true
	case at == gateRequest:
		g.answered = false
		return gateReply{}, true
	case at == gateAnswer && (g.paused || len(g.guidance) == 0):
		g.answered = true
		return gateReply{}, true
	case at == gateCompaction && g.paused && g.answered:
		return gateReply{Skip: true}, true // Pi makes up for it before the next prompt
	case g.paused:
		return gateReply{}, false
	case at == gateTool, at == gateCompaction:
		return gateReply{}, true
	}
	return gateReply{Message: g.message(at)}, true
}

// message takes all that waits for the next request. Pi adds only one message to each.
func (g *gates) message(at gate) string {
	parts := g.guidance
	g.sent, g.guidance = append(g.sent, g.guidance...), nil
	if at == gateResults {
		parts, g.advice = slices.Concat(parts, g.advice), nil
	}
	return strings.Join(parts, "\n\n")
}

// reachGate answers a gate's dialog, now or once the pause lifts.
func (s *session) reachGate(d dialog) {
	if !s.update(func(t *turn) { s.judge(t, d) }) {
		s.reply(d.id, gateReply{Skip: true}) // between turns, nothing may be spent
	}
}

// reviewGates answers the held dialogs that need no longer wait.
func (s *session) reviewGates(t *turn) {
	held := t.held
	t.held = nil
	for _, d := range held {
		s.judge(t, d)
	}
}

func (s *session) judge(t *turn, d dialog) {
	if v, now := t.decide(d.gate, t.ctx.Err() != nil); now {
		s.reply(d.id, v)
	} else {
		t.held = append(t.held, d)
	}
}
