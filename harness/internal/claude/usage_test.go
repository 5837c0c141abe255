package claude_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func subAgent() reply {
	return call("Agent", object{"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose", "model": "opus"})
}

// summary has the form without which the CLI asks again.
const summary = "<summary>The work so far.</summary>"

// fillsTheContext makes the next request a compaction.
func fillsTheContext() reply {
	return reply{Shell: "true", Usage: protocol.Tokens{Input: 990_000, Output: 10}}
}

func TestSubAgentsAndCompactionAreCountedOnceAtTheirOwnPrice(t *testing.T) {
	r := realRig(t, harnesstest.Subscription,
		subAgent(), reply{Shell: "echo from-below"}, reply{Text: "The sub-agent's report."},
		fillsTheContext(), reply{Text: summary},
	)
	r.req.Model = "sonnet"
	if got := r.run(); got != "Done." {
		t.Errorf("the answer is %q", got)
	}
	r.wantRequests(6)
	r.wantAllUsage()
	costs := map[string]protocol.Money{}
	for _, usage := range r.sink.Usages() {
		costs[usage.Model] += usage.Cost
	}
	// A million tokens in and out cost $2 and $10 with Sonnet, and twice that with Opus.
	const micro = protocol.Dollar / 1_000_000
	if len(costs) != 2 || costs["claude-sonnet-5-6"] != (990_300*2+40*10)*micro || costs["claude-opus-5-6"] != (200*4+20*20)*micro {
		t.Errorf("costs = %v", costs)
	}
	if texts := sessiontest.EventsOf[protocol.TextOutput](r.sink); len(texts) != 1 {
		t.Errorf("texts = %q, want only the main loop's", texts)
	}
	if starts, ends := sessiontest.EventsOf[protocol.ToolStarted](r.sink), sessiontest.EventsOf[protocol.ToolFinished](r.sink); len(starts) != 3 || len(ends) != 3 {
		t.Errorf("%d calls started and %d finished, want 3 with the sub-agent's", len(starts), len(ends))
	}
}

func TestAStopFromUsageHoldsBeforeEveryKindOfRequest(t *testing.T) {
	t.Parallel()
	for name, replies := range map[string][]reply{
		"within a sub-agent":    {subAgent(), {Shell: "true"}},
		"after a sub-agent":     {subAgent(), {Text: "The report."}},
		"after an invalid call": {call("NoSuchTool", nil)},
		"before compaction":     {{Shell: "true"}, fillsTheContext()},
		"after compaction":      {{Shell: "true"}, fillsTheContext(), {Text: summary}},
	} {
		t.Run(name, func(t *testing.T) {
			r := realRig(t, harnesstest.Subscription, replies...)
			r.wantExactStopAfter(len(replies))
		})
	}
}

// wantExactStopAfter cancels a turn from the usage of its nth response, as the hard limit does.
func (r *rig) wantExactStopAfter(n int) {
	r.Helper()
	r.open()
	ctx, cancel := context.WithCancel(harnesstest.Context(r.T))
	defer cancel()
	r.sink.OnUsage(func(harness.Usage) {
		if r.sink.Tokens().Output >= int64(10*n) {
			cancel()
		}
	})
	if err := r.turn(ctx); !errors.Is(err, context.Canceled) {
		r.Errorf("Turn returned %v, want its context's error", err)
	}
	sessiontest.Close(r.T, r.session)
	r.wantRequests(n)
	r.wantAllUsage()
}

func TestAStopFromUsageHoldsAgainstAHookThatSendsTheAgentBackToWork(t *testing.T) {
	t.Parallel()
	for event, replies := range map[string][]reply{"Stop": nil, "SubagentStop": {subAgent()}} {
		t.Run(event, func(t *testing.T) {
			r := realRig(t, harnesstest.Subscription, replies...)
			r.addSetting(`"hooks":{"` + event + `":[{"hooks":[{"type":"command","command":"echo Go on. >&2; exit 2"}]}]}`)
			r.wantExactStopAfter(3)
		})
	}
}

func TestAdviceFromTheSinkReachesASubAgentAndThenItsParent(t *testing.T) {
	r := realRig(t, harnesstest.Subscription, subAgent(), reply{Shell: "true"}, reply{Shell: "true"}, reply{Text: "The report."})
	r.open()
	r.sink.OnUsage(func(harness.Usage) {
		if r.sink.Tokens().Output == 20 {
			r.session.(harness.Adviser).Advise("wrap-up-now")
		}
	})
	sessiontest.Answer(t, r.session, "Work.")
	var counts []int
	for _, request := range r.server.Requests() {
		counts = append(counts, strings.Count(request.Text, "wrap-up-now"))
	}
	if want := []int{0, 0, 1, 1, 1}; !slices.Equal(counts, want) {
		t.Errorf("the requests hold the advice %v times, want %v", counts, want)
	}
}

func TestAGuessedPriceIsNoExactCost(t *testing.T) {
	r := realRig(t, harnesstest.Subscription)
	r.req.Model = "claude-newer-9"
	r.run()
	r.wantAllUsage()
	if cost := r.sink.Cost(); cost != 0 {
		t.Errorf("the cost is %v, want none", cost)
	}
}

func onExtraUsage(resets time.Time) reply {
	const prefix = "anthropic-ratelimit-unified-"
	return reply{Shell: "true", Headers: map[string]string{
		prefix + "status": "rejected", prefix + "reset": strconv.FormatInt(resets.Unix(), 10),
		prefix + "representative-claim": "five_hour", prefix + "overage-status": "allowed",
	}}
}

func TestExtraUsageIsALimitUntilTheReset(t *testing.T) {
	resets := time.Now().Add(time.Hour).Truncate(time.Second)
	r := realRig(t, harnesstest.Subscription, onExtraUsage(resets))
	r.open()
	for range 2 {
		if got := r.wantError(r.turn(harnesstest.Context(t)), harness.Limit, "allowExtraUsage"); !got.Equal(resets) {
			t.Errorf("the limit resets at %v, want %v", got, resets)
		}
	}
	r.wantRequests(1)
	r.wantAllUsage()
}

func TestAllowedExtraUsageIsBilledWhileItLasts(t *testing.T) {
	onPlan := reply{Text: "Done.", Headers: map[string]string{"anthropic-ratelimit-unified-status": "allowed"}}
	r := realRig(t, harnesstest.Subscription, reply{Shell: "true"}, onExtraUsage(time.Now().Add(time.Hour)), onPlan)
	r.req.AllowExtraUsage = true
	r.open()
	var billed []bool
	r.sink.OnUsage(func(harness.Usage) { billed = append(billed, r.sink.Identity().Billing.Billed) })
	sessiontest.Answer(t, r.session, "Work.")
	if want := []bool{false, true, false}; !slices.Equal(billed, want) {
		t.Errorf("the responses were billed as %v, want %v", billed, want)
	}
}
