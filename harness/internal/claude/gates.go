package claude

import (
	"slices"
	"strings"

	"github.com/google/uuid"
)

// The hooks at which the CLI waits for the adapter. A model request other than a turn's first
// follows one of them. PostToolUse would miss the calls that fail.
const (
	beforeTool       = "PreToolUse"
	afterTools       = "PostToolBatch"
	beforeCompaction = "PreCompact"
	afterCompaction  = "PostCompact"
	// A hook of the user's own can answer these two by sending the agent back to work.
	afterAnswer = "Stop"
	afterReport = "SubagentStop"
)

func gateHooks() object {
	hooks := object{}
	for _, event := range []string{beforeTool, afterTools, beforeCompaction, afterCompaction, afterAnswer, afterReport} {
		hooks[event] = []object{{"hookCallbackIds": []string{event}, "timeout": patienceSeconds}}
	}
	return hooks
}

// A gate is a hook at which the CLI is waiting.
type gate struct {
	id    string // of the control request
	event string
	agent string // the sub-agent that waits; empty for the main loop
}

// openGates opens those that nothing holds. A pause lets an answer through, since that ends the turn.
func (t *turn) openGates() {
	waiting := t.waiting
	t.waiting = nil
	for _, g := range waiting {
		if t.paused && g.event != afterAnswer {
			t.waiting = append(t.waiting, g)
		} else {
			t.open(g)
		}
	}
}

// open lets the CLI pass a gate. Guidance is sent only here, where it is sure to join the next
// request: sent during the final answer, it would start a request that no gate guards.
func (t *turn) open(g gate) {
	body := object{}
	if g.event == afterTools {
		if g.agent == "" {
			t.sendGuidance()
		}
		if news := t.advice[t.advised[g.agent]:]; len(news) > 0 {
			t.advised[g.agent] = len(t.advice)
			body["hookSpecificOutput"] = object{"hookEventName": afterTools, "additionalContext": strings.Join(news, "\n\n")}
		}
	}
	t.reply(g.id, body)
}

func (t *turn) sendGuidance() {
	for _, text := range t.unsent {
		in := input{uuid.NewString(), text}
		t.queued = append(t.queued, in)
		t.post(userMessage(in.id, text))
	}
	t.unsent = nil
}

// arrive takes a gate whose usage has been reported.
func (t *turn) arrive(g gate) bool { return t.update(func() { t.waiting = append(t.waiting, g) }) }

// withdraw forgets a gate at which the CLI no longer waits.
func (t *turn) withdraw(id string) {
	t.update(func() { t.waiting = slices.DeleteFunc(t.waiting, func(g gate) bool { return g.id == id }) })
}

// withdraw forgets a gate at which the CLI no longer waits.
func (r *relay) withdraw(id string) {
	for reading, g := range r.readings {
		if g.id == id {
			r.readings[reading] = gate{}
		}
	}
	if t := r.s.turn.Load(); t != nil {
		t.withdraw(id)
	}
}
