package claude_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func TestNoiseIsSkippedAndEveryQuestionIsAnswered(t *testing.T) {
	asks := func(id, request string) string {
		return `{"type":"control_request","request_id":"` + id + `","request":` + request + `}`
	}
	r := fakeRig(t, "a banner", "", "42", `{"type":"new_thing"}`, started, opened, `{"type":"assistant","message":7}`,
		asks("form", `{"subtype":"elicitation"}`),
		asks("new", `{"subtype":"new_question"}`),
		asks("ask", `{"subtype":"can_use_tool","tool_name":"AskUserQuestion","tool_use_id":"1"}`),
		asks("risk", `{"subtype":"can_use_tool","tool_name":"Bash","tool_use_id":"2","decision_reason_type":"safetyCheck","decision_reason":"Dangerous removal"}`),
		asks("method", `{"subtype":"mcp_message","message":{"id":1,"method":"server/discover"}}`),
		asks("tool", `{"subtype":"mcp_message","message":{"id":2,"method":"tools/call","params":{"name":"none"}}}`),
		`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"stray"}]}}`,
		`{"type":"system","subtype":"model_fallback","original_model":"fake","fallback_model":"older"}`,
		says("Fine."), succeeds("Fine."),
	)
	if got := sessiontest.Answer(t, r.session, "Work."); got != "Fine." || r.sink.Identity().Model != "older" {
		t.Errorf("the answer is %q, from %+v", got, r.sink.Identity())
	}
	harnesstest.Eventually(t, "the fake to hear the last answer", func() bool { return strings.Contains(r.machine.ReadFile(heardLog), `"request_id":"tool"`) })
	sessiontest.Close(t, r.session)
	heard := gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(r.machine.ReadFile(heardLog)), "\n", ",") + "]")
	for id, want := range map[string][2]string{
		"form": {"response.action", "decline"}, "new": {"subtype", "error"},
		"ask": {"response.behavior", "deny"}, "risk": {"response.behavior", "deny"},
		"method": {"response.mcp_response.error.code", "-32601"}, "tool": {"response.mcp_response.error.code", "-32602"},
	} {
		if answer := heard.Get(`#(response.request_id=="` + id + `").response`); answer.Get(want[0]).String() != want[1] {
			t.Errorf("%s was answered with %s, want %q", id, answer, want)
		}
	}
	r.wantNotices("declined", "new_question", "AskUserQuestion", "Dangerous removal", "from fake to older")
	if ends := sessiontest.EventsOf[protocol.ToolFinished](r.sink); len(ends) != 1 || ends[0].Tool != "unknown" || string(ends[0].Output) != "null" {
		t.Errorf("the unmatched result became %+v", ends)
	}
}

func TestHowATurnEnds(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lines   []string
		class   harness.Class
		mention string
	}{
		"a bad exit after a good result": {lines: []string{started, opened, says("Half."), succeeds(""), die}},
		"an exit without a result":       {[]string{started, opened, says("Half."), die}, harness.Crash, "exit status 3: out of memory"},
		"an error subtype": {
			[]string{started, opened, says("Half."), `{"type":"result","subtype":"error_max_turns","errors":["one","two"]}`},
			harness.Agent, "one; two",
		},
		"a retry of each of two requests": {lines: []string{started, opened, retries(1, 20), says("Half."), retries(1, 20), succeeds("")}},
		"retries that add up": {
			[]string{started, opened, says("Half."), retries(1, 15), retries(2, 15), succeeds("")}, harness.Limit, "cannot be retried for 15s",
		},
		"no receipts": {
			[]string{started, says("Half."), `{"type":"system","subtype":"init"}`, succeeds("")}, harness.Version, "claude update",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := fakeRig(t, c.lines...)
			outcome, err := r.session.Turn(harnesstest.Context(t), "Work.")
			if c.class != "" {
				r.wantError(err, c.class, c.mention)
			} else if err != nil {
				t.Error(err)
			}
			if texts := sessiontest.EventsOf[protocol.TextOutput](r.sink); outcome.Answer != "Half." || len(texts) != 1 {
				t.Errorf("the answer is %q and the texts are %q, want what was said", outcome.Answer, texts)
			}
		})
	}
}

// steerAtGate sends guidance to a fake that waits at a gate, and then answers with the given lines.
func steerAtGate(t *testing.T, lines ...string) (harness.Outcome, error) {
	r := newRig(t)
	r.fake(script{Inputs: [][]string{{started, opened, atGate}, lines}})
	r.open()
	r.sink.OnUsage(func(harness.Usage) { // the gate stays shut until this returns
		if err := r.session.Steer(t.Context(), "guidance"); err != nil {
			t.Error(err)
		}
	})
	return r.session.Turn(harnesstest.Context(t), "Work.")
}

func TestGuidanceThatMissesTheTurnIsAwaited(t *testing.T) {
	outcome, err := steerAtGate(t, succeeds("First."), started, opened, succeeds("Second."))
	if err != nil || outcome.Answer != "Second." || len(outcome.Undelivered) != 0 {
		t.Errorf("Turn = %+v, %v; want the answer to the guidance", outcome, err)
	}
}

func TestGuidanceThatTheCLINeverTookComesBack(t *testing.T) {
	t.Parallel()
	for name, lines := range map[string][]string{
		"it died":      {die},
		"it cancelled": {strings.Replace(started, "started", "cancelled", 1), succeeds("First.")},
	} {
		t.Run(name, func(t *testing.T) {
			if outcome, _ := steerAtGate(t, lines...); !slices.Equal(outcome.Undelivered, []string{"guidance"}) {
				t.Errorf("Undelivered = %q", outcome.Undelivered)
			}
		})
	}
}

func TestACLIThatIgnoresAnInterruptIsKilled(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]script{
		"in silence":     {Ignores: "interrupt", Inputs: [][]string{{started, opened}}},
		"with a receipt": {Inputs: [][]string{{started, opened}}, Stopped: [][]string{{says("On I go.")}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.fake(s)
			r.open()
			r.cancelATurn()
			r.machine.WantNoSurvivors()
			r.wantError(r.turn(harnesstest.Context(t)), harness.Crash, "closed")
		})
	}
}

func (r *rig) cancelATurn() {
	r.Helper()
	turn := sessiontest.Begin(r.T, r.session, r.sink, "Work.")
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		r.Errorf("Turn returned %v, want its context's error", err)
	}
}

const interrupted = `{"type":"result","subtype":"error_during_execution","is_error":true,"modelUsage":{"m":{"outputTokens":7}}}`

// wantCleanInterrupt cancels a turn whose result is interrupted, and checks its usage and the next turn's answer.
func (r *rig) wantCleanInterrupt() {
	r.Helper()
	r.open()
	r.cancelATurn()
	if got := r.sink.Tokens().Output; got != 7 {
		r.Errorf("the interrupted turn returned with %d of its 7 tokens", got)
	}
	if got := sessiontest.Answer(r.T, r.session, "Go on."); got != "Second." {
		r.Errorf("the next turn answered %q", got)
	}
}

func TestAnInterruptThatCameBeforeInitIsRepeatedAndTheUsageKept(t *testing.T) {
	r := newRig(t)
	r.fake(script{
		Inputs:  [][]string{{started}, {started, opened, succeeds("Second.")}},
		Stopped: [][]string{{opened}, {interrupted}},
	})
	r.wantCleanInterrupt()
}

func TestTheLateResultOfAnInterruptedTurnDoesNotHitTheNext(t *testing.T) {
	r := newRig(t)
	r.fake(script{
		Inputs:  [][]string{{started, opened}, {started, opened, succeeds("Second.")}},
		Stopped: [][]string{{interrupted}},
	})
	r.wantCleanInterrupt()
}

func TestAPlanThatStillServesIsNoLimit(t *testing.T) {
	r := fakeRig(t, started, opened,
		`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed","overageStatus":"rejected","isUsingOverage":false}}`,
		`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","resetsAt":4102444800,"utilization":0.99}}`,
		succeeds("Fine."),
	)
	if got := sessiontest.Answer(t, r.session, "Work."); got != "Fine." || r.sink.Identity().Billing.Billed {
		t.Errorf("the answer is %q, from %+v", got, r.sink.Identity())
	}
}

func TestEachDenialBehindASuccessIsShownOnce(t *testing.T) {
	r := fakeRig(t, started, opened,
		`{"type":"system","subtype":"permission_denied","tool_name":"Write","tool_use_id":"1"}`,
		`{"type":"result","subtype":"success","permission_denials":[{"tool_name":"Write","tool_use_id":"1"},{"tool_name":"Edit","tool_use_id":"2"}]}`,
	)
	sessiontest.Answer(t, r.session, "Work.")
	r.wantNotices("use Write", "use Edit")
}

func TestRepeatedUsageAndRunningTotalsAreChargedOnce(t *testing.T) {
	block := func(output int) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"id":"one","usage":{"input_tokens":100,"output_tokens":%d}}}`, output)
	}
	total := func(dollars string) string {
		return `{"type":"result","subtype":"success","modelUsage":{"m":{"inputTokens":100,"outputTokens":159,"costUSD":` + dollars + `}}}`
	}
	r := newRig(t)
	r.fake(script{Inputs: [][]string{{started, opened, block(9), block(9), block(159), total("0.25")}, {started, opened, total("0.28")}}})
	r.run()
	sessiontest.Answer(t, r.session, "Go on.")
	sessiontest.Close(t, r.session)
	first := r.sink

	r.fake(script{Inputs: [][]string{{started, opened, total("0.03")}}}) // a new process counts from zero
	r.req.Resume = first.Identity().ID
	r.run()
	if tokens, cost := first.Tokens(), first.Cost()+r.sink.Cost(); tokens != (protocol.Tokens{Input: 100, Output: 159}) || cost != 31*protocol.Cent {
		t.Errorf("the first process used %+v, and both cost %v", tokens, cost)
	}
}
