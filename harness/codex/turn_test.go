package codex

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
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
	turn := harnesstest.Begin(t, session, sink, "the-parents-task")
	harnesstest.AwaitEvent[protocol.TextOutput](t, sink, 1)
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
	turn := harnesstest.Begin(t, session, sink, "the-parents-task")
	gate.AwaitStart()
	harnesstest.AwaitEvent[protocol.TextOutput](t, sink, 1)
	turn.Cancel()

	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn returned %v", err)
	}
	harnesstest.Eventually(t, "the sub-agent's command to end", func() bool {
		return !strings.Contains(strings.Join(r.Survivors(), " "), "gate.sh")
	})
	r.wantExactUsage(sink)
}

func TestCompactionAndOverflowAreCountedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	for _, summary := range []string{"the-first-summary", "the-second-summary"} { // a resumed session has running totals alone
		served := r.model.Served()
		r.model.Play(harnesstest.Replies(
			reply{Usage: protocol.Tokens{Input: 900_000, Output: 1}}, reply{Text: summary}, reply{StreamError: "context_length_exceeded"}, reply{},
		))
		session, sink := r.open()
		harnesstest.Answer(t, session, "Fill the window.")
		_, err := session.Turn(harnesstest.Context(t), "Compact, then overflow.")
		wantError(t, err, harness.Agent, "context window")
		if !r.model.Last().Has(summary) {
			t.Error("there was no compaction")
		}
		harnesstest.Answer(t, session, "Go on.")
		harnesstest.Close(t, session)

		if got, want := sink.Tokens(), r.model.Served().Since(served); got != want {
			t.Errorf("reported %+v, but the server served %+v", got, want)
		}
		r.req.Resume = sink.Identity().ID
	}
}

func TestAResumedRunawayStopsToo(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	session, sink := r.open()
	harnesstest.Answer(t, session, "Work.")
	harnesstest.Close(t, session)

	r.req.Resume = sink.Identity().ID
	r.model.Play(harnesstest.Replies(reply{Shell: "true"}))
	session, sink = r.open()
	ctx, cancel := context.WithCancel(harnesstest.Context(t))
	defer cancel()
	sink.OnUsage(func(harness.Usage) { cancel() })
	if _, err := session.Turn(ctx, "Never stop."); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn returned %v", err)
	}
	harnesstest.Close(t, session)
	if n := len(r.model.Requests()) - 2; n > 1 {
		t.Errorf("%d requests followed the limit", n)
	}
}

func TestAdviceFromWithinTheSinkMakesTheNextRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription, reply{Shell: "sleep 0.3"})
	session, sink := r.open()
	sink.OnUsage(func(harness.Usage) { session.(harness.Adviser).Advise("wrap-up") })
	harnesstest.Answer(t, session, "Work.")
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
	turn := harnesstest.Begin(t, session, sink, "Work.")
	harnesstest.Receive(t, "the call to be cancelled while the turn goes on", cancelled)
	close(hold)
	turn.Outcome()
	if ends := harnesstest.EventsOf[protocol.ToolFinished](sink); len(ends) != 1 || ends[0].Tool != "delegate" {
		t.Errorf("the calls ended as %+v", ends)
	}
}

func TestAPlanThatGoesOnAsCredits(t *testing.T) {
	t.Parallel()
	resets := time.Now().Add(time.Hour).Truncate(time.Second)
	usedUp := reply{Shell: "true", Headers: map[string]string{
		"x-codex-primary-used-percent": "100", "x-codex-primary-window-minutes": "300", "x-codex-primary-reset-at": fmt.Sprint(resets.Unix()),
		"x-codex-credits-has-credits": "true", "x-codex-credits-unlimited": "false", "x-codex-credits-balance": "12",
	}}
	t.Run("is a limit", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, harnesstest.Subscription, usedUp, reply{Hold: make(chan struct{})})
		session, sink := r.open()
		for range 2 {
			_, err := session.Turn(harnesstest.Context(t), "Work.")
			if got := harnesstest.WantClass(t, err, harness.Limit).ResetsAt; !got.Equal(resets) {
				t.Errorf("the limit resets at %v, want %v", got, resets)
			}
		}
		if sink.Turns() != 1 || sink.Identity().Billing.Billed {
			t.Errorf("%d turns began, paid by %+v", sink.Turns(), sink.Identity().Billing)
		}
	})
	t.Run("is billed if that is allowed", func(t *testing.T) {
		t.Parallel()
		r := newRig(t, harnesstest.Subscription, usedUp)
		r.req.AllowExtraUsage = true
		session, sink := r.open()
		billed := make(chan bool, 2)
		sink.OnUsage(func(harness.Usage) { billed <- sink.Identity().Billing.Billed })
		harnesstest.Answer(t, session, "Work.")
		if first, second := <-billed, <-billed; first || !second {
			t.Errorf("the responses were billed: %v, %v; want only the second", first, second)
		}
		limits := harnesstest.AwaitEvent[protocol.PoolRateLimitsUpdated](t, sink, 1)
		if w := limits.RateLimits.Primary; limits.Pool != protocol.PoolChatGPTPlan || w.UsedPercent != 100 || *w.WindowDurationMinutes != 300 || !w.ResetsAt.Equal(resets) {
			t.Errorf("the window of %s is %+v", limits.Pool, w)
		}
	})
}

func TestALongRetryAfterIsCutShort(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription, reply{Status: http.StatusTooManyRequests, Body: "{}", Headers: map[string]string{"Retry-After": "600"}})
	r.req.Args = []string{"-c", "model_providers.scripted.stream_max_retries=5"}
	opened, sink := r.open()
	opened.(*session).patience = 50 * time.Millisecond
	_, err := opened.Turn(harnesstest.Context(t), "Work.")
	wantError(t, err, harness.Limit, "429")
	wantNotice(t, sink, "retrying")
	if got := harnesstest.Answer(t, opened, "Try again."); got != "ok" {
		t.Errorf("the next turn answered %q", got)
	}
}
