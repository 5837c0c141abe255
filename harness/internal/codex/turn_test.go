package codex

import (
	"context"
	"errors"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

// withSubAgent has the session's thread spawn a sub-agent and answer, while child plays the sub-agent.
func withSubAgent(child harnesstest.Script) harnesstest.Script {
	parent := harnesstest.Replies(
		call("collaboration.spawn_agent", object{"task_name": "helper", "message": "the-helpers-task", "fork_turns": "none"}),
		reply{Text: "The parent's answer."},
	)
	return func(req harnesstest.ModelRequest) reply {
		if req.Has("the-parents-task") {
			return parent(req)
		}
		return child(req)
	}
}

func TestATurnWaitsForItsSubAgentsAndCountsThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	hold := make(chan struct{})
	r.model.Play(withSubAgent(harnesstest.Replies(
		reply{Hold: hold, Shell: "touch by-the-helper", Usage: protocol.Tokens{Input: 7000, Output: 1}},
		reply{Text: "The helper's answer."},
	)))
	session, sink := r.open()
	turn := sessiontest.Begin(t, session, sink, "the-parents-task")
	sessiontest.AwaitEvent[protocol.TextOutput](t, sink, 1)
	close(hold)

	if got := turn.Outcome().Answer; got != "The parent's answer." {
		t.Errorf("the answer is %q", got)
	}
	r.Sh(r.req.Dir, "test -e by-the-helper")
	r.wantExactUsage(sink)
}

func TestCancelStopsSubAgents(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	gate := r.Gate()
	r.model.Play(withSubAgent(harnesstest.Replies(reply{Shell: gate.Command})))
	session, sink := r.open()
	turn := sessiontest.Begin(t, session, sink, "the-parents-task")
	gate.AwaitStart()
	sessiontest.AwaitEvent[protocol.TextOutput](t, sink, 1)
	turn.Cancel()

	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn returned %v", err)
	}
	harnesstest.Eventually(t, "the sub-agent's command to end", func() bool {
		return !strings.Contains(strings.Join(r.Survivors(), " "), "gate.sh")
	})
	r.wantExactUsage(sink)
}

func TestAdviceFromWithinTheSinkMakesTheNextRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription, reply{Shell: "sleep 0.3"})
	session, sink := r.open()
	sink.OnUsage(func(harness.Usage) { session.(harness.Adviser).Advise("wrap-up") })
	sessiontest.Answer(t, session, "Work.")
	if last := r.model.Last(); last.N != 2 || strings.Count(last.Text, "wrap-up") != 1 {
		t.Errorf("request %d got %q, want the advice in the second and last", last.N, last.Latest)
	}
}

func TestAnAbandonedHostCallIsCancelled(t *testing.T) {
	t.Parallel()
	hold, cancelled := make(chan struct{}), make(chan struct{})
	r := newRig(t, harnesstest.Subscription, call("exec", "// @exec: {\"yield_time_ms\": 1000}\nawait tools.delegate({})"), reply{Hold: hold})
	r.req.Tools = delegateTool(func(ctx context.Context) string {
		<-ctx.Done()
		close(cancelled)
		return "It runs on."
	})
	session, sink := r.open()
	turn := sessiontest.Begin(t, session, sink, "Work.")
	harnesstest.Receive(t, "the call to be cancelled while the turn goes on", cancelled)
	close(hold)
	turn.Outcome()
	if ends := sessiontest.EventsOf[protocol.ToolFinished](sink); len(ends) != 1 || ends[0].Tool != "delegate" {
		t.Errorf("the calls ended as %+v", ends)
	}
}
