package claude_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	ht "example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

func subAgent() ht.Reply {
	return call("Agent", object{"description": "Look", "prompt": "Look around.", "subagent_type": "general-purpose", "model": "opus"})
}

// summary has the form without which the CLI asks again.
const summary = "<summary>The work so far.</summary>"

// fillsTheContext makes the next request a compaction.
func fillsTheContext() ht.Reply {
	return ht.Reply{Shell: "true", Usage: protocol.Tokens{Input: 990_000, Output: 10}}
}

func TestSubAgentsAndCompactionAreCountedOnceAtTheirOwnPrice(t *testing.T) {
	r := realRig(t, ht.Subscription,
		subAgent(), ht.Reply{Shell: "echo from-below"}, ht.Reply{Text: "The sub-agent's report."},
		fillsTheContext(), ht.Reply{Text: summary},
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
	if texts := ht.EventsOf[protocol.TextOutput](r.sink); len(texts) != 1 {
		t.Errorf("texts = %q, want only the main loop's", texts)
	}
	if starts, ends := ht.EventsOf[protocol.ToolStarted](r.sink), ht.EventsOf[protocol.ToolFinished](r.sink); len(starts) != 3 || len(ends) != 3 {
		t.Errorf("%d calls started and %d finished, want 3 with the sub-agent's", len(starts), len(ends))
	}
}

func TestAStopFromUsageHoldsBeforeEveryKindOfRequest(t *testing.T) {
	t.Parallel()
	for name, replies := range map[string][]ht.Reply{
		"within a sub-agent":    {subAgent(), {Shell: "true"}},
		"after a sub-agent":     {subAgent(), {Text: "The report."}},
		"after an invalid call": {call("NoSuchTool", nil)},
		"before compaction":     {{Shell: "true"}, fillsTheContext()},
		"after compaction":      {{Shell: "true"}, fillsTheContext(), {Text: summary}},
	} {
		t.Run(name, func(t *testing.T) {
			r := realRig(t, ht.Subscription, replies...)
			r.open()
			ctx, cancel := context.WithCancel(ht.Context(t))
			defer cancel()
			r.sink.OnUsage(func(harness.Usage) {
				if r.sink.Tokens().Output >= int64(10*len(replies)) {
					cancel()
				}
			})
			if err := r.turn(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("Turn returned %v, want its context's error", err)
			}
			ht.Close(t, r.session)
			r.wantRequests(len(replies))
			r.wantAllUsage()
		})
	}
}

func TestAdviceFromTheSinkReachesASubAgentAndThenItsParent(t *testing.T) {
	r := realRig(t, ht.Subscription, subAgent(), ht.Reply{Shell: "true"}, ht.Reply{Shell: "true"}, ht.Reply{Text: "The report."})
	r.open()
	r.sink.OnUsage(func(harness.Usage) {
		if r.sink.Tokens().Output == 20 {
			r.session.(harness.Adviser).Advise("wrap-up-now")
		}
	})
	ht.Answer(t, r.session, "Work.")
	var counts []int
	for _, request := range r.server.Requests() {
		counts = append(counts, strings.Count(request.Text, "wrap-up-now"))
	}
	if want := []int{0, 0, 1, 1, 1}; !slices.Equal(counts, want) {
		t.Errorf("the requests hold the advice %v times, want %v", counts, want)
	}
}

func TestAGuessedPriceIsNoExactCost(t *testing.T) {
	r := realRig(t, ht.Subscription)
	r.req.Model = "claude-newer-9"
	r.run()
	r.wantAllUsage()
	if cost := r.sink.Cost(); cost != 0 {
		t.Errorf("the cost is %v, want none", cost)
	}
}

func onExtraUsage(resets time.Time) ht.Reply {
	const prefix = "anthropic-ratelimit-unified-"
	return ht.Reply{Shell: "true", Headers: map[string]string{
		prefix + "status": "rejected", prefix + "reset": strconv.FormatInt(resets.Unix(), 10),
		prefix + "representative-claim": "five_hour", prefix + "overage-status": "allowed",
	}}
}

func TestExtraUsageIsALimitUntilTheReset(t *testing.T) {
	resets := time.Now().Add(time.Hour).Truncate(time.Second)
	r := realRig(t, ht.Subscription, onExtraUsage(resets))
	r.open()
	for range 2 {
		if got := r.wantError(r.turn(ht.Context(t)), harness.Limit, "allowExtraUsage"); !got.Equal(resets) {
			t.Errorf("the limit resets at %v, want %v", got, resets)
		}
	}
	r.wantRequests(1)
	r.wantAllUsage()
}

func TestAllowedExtraUsageIsBilledWhileItLasts(t *testing.T) {
	onPlan := ht.Reply{Text: "Done.", Headers: map[string]string{"anthropic-ratelimit-unified-status": "allowed"}}
	r := realRig(t, ht.Subscription, ht.Reply{Shell: "true"}, onExtraUsage(time.Now().Add(time.Hour)), onPlan)
	r.req.AllowExtraUsage = true
	r.open()
	var billed []bool
	r.sink.OnUsage(func(harness.Usage) { billed = append(billed, r.sink.Identity().Billing.Billed) })
	ht.Answer(t, r.session, "Work.")
	if want := []bool{false, true, false}; !slices.Equal(billed, want) {
		t.Errorf("the responses were billed as %v, want %v", billed, want)
	}
}

func apiFailure(status int, message string) ht.Reply {
	return ht.Reply{Status: status, Body: `{"type":"error","error":{"type":"invalid_request_error","message":"` + message + `"}}`}
}

func TestOneSessionTellsItsFailuresApart(t *testing.T) {
	r := realRig(t, ht.APIKey)
	r.req.Auth, r.req.Model = protocol.AuthAPI, "sonnet"
	r.open()
	for _, c := range []struct {
		reply ht.Reply
		class harness.Class
	}{
		{apiFailure(http.StatusBadRequest, "prompt is too long: 1200000 tokens > 1000000 maximum"), harness.Agent},
		{apiFailure(http.StatusBadRequest, "this field mentions a rate limit"), harness.Agent},
		{apiFailure(http.StatusBadRequest, "Your credit balance is too low to access the API."), harness.Limit},
		{apiFailure(http.StatusTooManyRequests, "slow down"), harness.Limit},
		{apiFailure(http.StatusForbidden, "forbidden"), harness.Auth},
		{apiFailure(529, "overloaded"), harness.Server},
	} {
		r.server.Play(ht.Replies(c.reply))
		r.wantError(r.turn(ht.Context(t)), c.class, "claude: ")
	}
	r.server.Play(nil)
	if got := ht.Answer(t, r.session, "Again."); got != "ok" {
		t.Errorf("after the failures the answer is %q", got)
	}
}

func TestAShortRetryIsAwaitedAndALongOneIsNot(t *testing.T) {
	slow := apiFailure(http.StatusTooManyRequests, "slow down")
	slow.Headers = map[string]string{"retry-after": "45"}
	r := realRig(t, ht.APIKey, ht.ServerError(), slow)
	r.req.Auth = protocol.AuthAPI
	r.editSettings("CLAUDE_CODE_MAX_RETRIES", "UNUSED")
	r.open()
	earliest := time.Now().Add(45 * time.Second)
	if got := r.wantError(r.turn(ht.Context(t)), harness.Limit, "cannot be retried"); got.Before(earliest) {
		t.Errorf("the limit resets at %v, want %v or later", got, earliest)
	}
	r.wantRequests(2)
}
