package host_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

func takesNoGuidance(context.Context) error { return harness.ErrNotDelivered }

func TestAFloodOfGuidanceIsRefusedOnceAQueueIsFull(t *testing.T) {
	for name, steer := range map[string]func(context.Context) error{
		"for the next turn":   takesNoGuidance,
		"behind a slow agent": func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.agents["pi"].steer = steer
				r.launch()
				for range 1024 {
					r.send(0, protocol.Steer, "x")
				}
				r.skipFrames()
				r.send(0, protocol.Steer, "x")
				r.want("rejected 1025")
				r.send(0, protocol.Cancel)
				r.finish()
				r.wantEqual("receipts", len(receiptsOf(r)), 1025)
			})
		})
	}
}

func TestLaterPromptsRepeatABoundedAmountOfGuidance(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(100)}, "codex")
		agent := r.launch()
		for i := range 3 {
			r.send(0, protocol.Steer, fmt.Sprintf("<%d>", i), strings.Repeat("x", 100<<10))
		}
		agent.answer("one")
		prompt := strings.ReplaceAll(agent.lastPrompt(), "xx", "")
		r.wantInOrder(prompt, "Earlier guidance", "<1>", "<2>")
		r.wantNone(prompt, "<0>")
	})
}

func TestGuidanceThatNoModelSawIsStillNewToTheNextAgent(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(100)}, "codex", "claude")
		codex := r.launch()
		r.send(0, protocol.Steer, "use tabs")
		r.send(0, protocol.Steer, "add docs")
		codex.end(harness.Outcome{Answer: "one", Undelivered: []string{"use tabs"}}, nil)
		codex.fail(harness.Auth, "log in again")
		r.wantInOrder(r.latest().lastPrompt(), "Earlier guidance", "add docs", "New guidance", "use tabs")
	})
}

func TestARunThatEndsWithUnreadGuidanceSaysSo(t *testing.T) {
	for name, end := range map[string]func(*puppet){
		"out of routes":     func(p *puppet) { p.fail(harness.Auth, "log in again") },
		"at the hard limit": func(p *puppet) { p.answer("one") },
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.extend(protocol.Options{Budget: cents(5)}, "codex")
				r.agents["codex"].steer = takesNoGuidance
				agent := r.launch()
				r.send(0, protocol.Steer, "add docs")
				end(agent)
				r.finish()
				r.wantInOrder(fmt.Sprint(eventsOf[protocol.Notice](r)), "before the agent has read 1 message")
			})
		})
	}
}

func TestGuidanceThatAnAgentWorkedOnInSilenceIsNotNewAgain(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(100), Resume: &protocol.Resume{Guidance: []string{"use tabs"}, UnreadGuidance: 1}}, "codex")
		r.agents["codex"].sessionless = true
		r.launch().fail(harness.Agent, "did nothing")
		r.wantInOrder(r.latest().lastPrompt(), "Cycle 1", "New guidance", "use tabs")
		r.writeFile("work.txt", "tabs")
		r.latest().fail(harness.Agent, "did something")
		r.wantInOrder(r.latest().lastPrompt(), "Cycle 2", "Earlier guidance", "use tabs")
		r.wantNone(r.latest().lastPrompt(), "New guidance")
	})
}

func TestEveryPromptOfAnAttemptHasTheGuidanceUnmasked(t *testing.T) {
	inRig(t, func(r *rig) {
		const key = "sk-made-up-0123456789"
		r.cfg.Env = append(r.cfg.Env, "ACME_API_KEY="+key)
		r.extend(protocol.Options{Budget: cents(100)}, "codex")
		r.agents["codex"].steer = takesNoGuidance
		agent := r.launch()
		r.send(0, protocol.Steer, "use ", key)
		for range 3 {
			agent.answer("done")
			r.wantEqual("mentions of the key", strings.Count(agent.lastPrompt(), key), 1)
		}
		r.wantNone(fmt.Sprint(r.frames), key)
	})
}

func TestGuidanceThatAnOpenCycleHasReadExcusesNoLaterBlocker(t *testing.T) {
	for name, readIt := range map[string]func(*rig, *puppet){
		"in a retry":        func(_ *rig, p *puppet) { p.fail(harness.Auth, "log in again") },
		"in a further turn": func(_ *rig, p *puppet) { p.end(harness.Outcome{Paused: true}, nil) },
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.extend(protocol.Options{Budget: cents(100)}, "codex", "claude")
				r.agents["codex"].steer = takesNoGuidance
				agent := r.launch()
				r.send(0, protocol.Steer, "add docs")
				readIt(r, agent)
				r.wantInOrder(r.latest().lastPrompt(), "add docs")
				for !r.latest().closed {
					r.latest().answer(protocol.BlockerMarker + " no access")
				}
				r.wantEffort(protocol.StatusBlocked, 2, 20)
			})
		})
	}
}
