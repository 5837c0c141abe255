package codex

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

func TestLaunchParameters(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{
		"model/list#1": {result(`{"data":[{"id":"other"}],"nextCursor":"2"}`)},
		"model/list#2": {result(`{"data":[{"id":"x","model":"gpt-x","supportedReasoningEfforts":[{"reasoningEffort":"none"}]}]}`)},
		"turn/start":   plays(ended("completed")),
	})
	f.req.Model, f.req.Effort = "x", protocol.EffortOff
	session, _ := f.open()
	harnesstest.Answer(t, session, "Work.")
	for path, want := range map[string]string{
		`#(method=="thread/start").params.[model,sandbox,allowProviderModelFallback,cwd]`: `["gpt-x","danger-full-access",false]`,
		`#(method=="turn/start").params.[effort,sandboxPolicy.type,cwd]`:                  fmt.Sprintf(`["none","dangerFullAccess",%q]`, f.req.Dir),
	} {
		if got := f.received(path); got != want {
			t.Errorf("%s = %s, want %s", path, got, want)
		}
	}
}

func TestEventsAreRelayedAndNoiseIsSkipped(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{"turn/start": plays(
		"", "[info] ready", "42", note("new/thing", `"x":1`),
		note("item/started", `"item":7`), note("item/completed", `"item":null`), note("thread/tokenUsage/updated", `"tokenUsage":"many"`),
		note("error", `"error":{"message":"rate limit"},"willRetry":false`),
		note("item/agentMessage/delta", `"delta":"unasked"`),
		says("commentary", "before"),
		note("item/started", `"item":{"type":"dynamicToolCall","id":"d"}`),
		note("item/started", `"item":{"type":"commandExecution","id":"background"}`),
		note("item/completed", `"item":{"type":"dynamicToolCall","id":"d","success":false}`),
		note("account/rateLimits/updated", `"rateLimits":{"secondary":{"usedPercent":12}}`),
		`{"method":"turn/completed","params":{"threadId":"another","turn":{"status":"failed"}}}`,
		`{"method":"turn/started","params":{"threadId":"gone","turn":{"id":"V"}}}`, `{"method":"thread/closed","params":{"threadId":"gone"}}`,
		says("final_answer", "answer"), says("commentary", "after"), ended("completed"),
	)})
	session, sink := f.open()
	if got := harnesstest.Answer(t, session, "Work."); got != "answer" {
		t.Errorf("the answer is %q", got)
	}
	var got []string
	for _, event := range sink.Events() {
		switch e := event.(type) {
		case protocol.ToolStarted:
			got = append(got, e.Tool)
		case protocol.ToolFinished:
			got = append(got, fmt.Sprint(e.Tool, " failed=", e.IsError))
		case protocol.PoolRateLimitsUpdated:
			got = append(got, fmt.Sprint(e.RateLimits.Primary, *e.RateLimits.Secondary))
		default:
			got = append(got, fmt.Sprint(e))
		}
	}
	want := []string{"{before}", "dynamic_tool", "command", "dynamic_tool failed=true", "<nil> {12 <nil> <nil>}", "{answer}", "{after}", "command failed=false"}
	if !slices.Equal(got, want) {
		t.Errorf("events = %q\nwant     %q", got, want)
	}
}

func TestATurnFails(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		lines []string
		class harness.Class
		says  []string
	}{
		"with its own message": {plays(note("turn/completed", `"turn":{"status":"failed","error":{"message":"bad API key in a file"}}`)), harness.Agent, []string{"bad API key"}},
		"interrupted unasked":  {plays(ended("interrupted")), harness.Agent, []string{"interrupted"}},
		"refused":              {[]string{refusal("too long")}, harness.Agent, []string{"too long"}},
		"before it starts":     {[]string{crash}, harness.Crash, []string{"exit status 1", "last words"}},
		"halfway":              {plays(says("commentary", "so far"), crash), harness.Crash, []string{"exit status 1", "last words"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			session, _ := newFake(t, dialogue{"turn/start": tc.lines}).open()
			for range 2 {
				_, err := session.Turn(harnesstest.Context(t), "Work.")
				wantError(t, err, tc.class, tc.says...)
			}
		})
	}
}

func TestASwitchToAnAPIKeyEndsTheSession(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{
		"turn/start":     plays(note("account/updated", `"authMode":"apikey"`), note("account/rateLimits/updated", `"rateLimits":{"primary":{"usedPercent":1}}`)),
		"turn/interrupt": {result("{}"), ended("interrupted")},
	})
	session, sink := f.open()
	for range 2 {
		_, err := session.Turn(harnesstest.Context(t), "Work.")
		wantError(t, err, harness.Auth, "apikey")
	}
	if events := sink.Events(); len(events) > 0 || f.count("turn/start") != 1 {
		t.Errorf("%d turns began, with the events %+v", f.count("turn/start"), events)
	}
}

func TestAPlanAlreadyOnCreditsStartsNoThread(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{"account/rateLimits/read": {result(
		`{"rateLimits":{"primary":{"usedPercent":3,"resetsAt":4102000000},"secondary":{"usedPercent":100,"resetsAt":4102444800},"credits":{"hasCredits":true}}}`,
	)}})
	_, err := Harness{}.Open(harnesstest.Context(t), f.req, new(harnesstest.Sink))
	if got := harnesstest.WantClass(t, err, harness.Limit).ResetsAt; got.Unix() != 4102444800 || f.count("thread/start") > 0 {
		t.Errorf("the limit resets at %v, and %d threads began", got, f.count("thread/start"))
	}
	f.req.AllowExtraUsage = true
	if _, sink := f.open(); !sink.Identity().Billing.Billed {
		t.Errorf("with extra usage allowed, billing is %+v", sink.Identity().Billing)
	}
}

func TestARefusedPauseChangesNothing(t *testing.T) {
	t.Parallel()
	session, sink := newFake(t, dialogue{
		"turn/start#1":     plays(),
		"turn/interrupt#1": {refusal("not now")},
		"turn/interrupt#2": {result("{}"), ended("interrupted")},
		"turn/start#2":     plays(says("final_answer", "second"), ended("completed")),
	}).open()
	ctx, turn := harnesstest.Context(t), harnesstest.Begin(t, session, sink, "Work.")
	if err := session.Pause(ctx); err == nil || !strings.Contains(err.Error(), "not now") {
		t.Errorf("the first Pause returned %v", err)
	}
	if err := session.Pause(ctx); err != nil || !turn.Outcome().Paused {
		t.Errorf("the second Pause returned %v, and the turn %+v", err, turn.Outcome())
	}
	if got := harnesstest.Answer(t, session, "Go on."); got != "second" {
		t.Errorf("the next turn answered %q", got)
	}
}

func TestGuidanceThatMeetsTheEndOfATurn(t *testing.T) {
	t.Parallel()
	recorded := note("item/started", `"item":{"type":"userMessage","clientId":"$CLIENT"}`)
	for name, tc := range map[string]struct {
		lines []string
		again int // how often the host is told to send it again
	}{
		"refused":                  {[]string{ended("completed"), refusal("no active turn to steer")}, 1},
		"never answered":           {[]string{ended("completed")}, 1},
		"accepted and forgotten":   {[]string{result("{}"), ended("completed")}, 1},
		"recorded, but never read": {[]string{result("{}"), recorded, ended("completed")}, 1},
		"read":                     {[]string{recorded, used(1), ended("completed"), result("{}")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			session, sink := newFake(t, dialogue{"turn/start": plays(), "turn/steer": tc.lines}).open()
			turn := harnesstest.Begin(t, session, sink, "Work.")
			err := session.Steer(harnesstest.Context(t), "guidance")
			again := len(turn.Outcome().Undelivered)
			if errors.Is(err, harness.ErrNotDelivered) {
				again, err = again+1, nil
			}
			if err != nil || again != tc.again {
				t.Errorf("Steer returned %v, and the guidance is to be sent %d more times, want %d", err, again, tc.again)
			}
		})
	}
}

func TestLateAdviceBuysNoRequest(t *testing.T) {
	t.Parallel()
	session, sink := newFake(t, dialogue{
		"turn/start":     plays(note("item/started", `"item":{"type":"commandExecution","id":"c"}`)),
		"turn/steer":     {used(1), result("{}"), says("final_answer", "done"), used(2)},
		"turn/interrupt": {result("{}"), ended("interrupted")},
	}).open()
	turn := harnesstest.Begin(t, session, sink, "Work.")
	session.(harness.Adviser).Advise("wrap up")
	if got := turn.Outcome(); got.Answer != "done" || got.Paused || len(got.Undelivered) > 0 {
		t.Errorf("the turn ended as %+v", got)
	}
}

func TestACodexThatIgnoresAnInterruptIsStopped(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{"turn/start": plays()})
	session, sink := f.open()
	turn := harnesstest.Begin(t, session, sink, "Work.")
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn returned %v", err)
	}
	f.WantNoSurvivors()
}

// A fickle context is cancelled just after it has first said that it is not.
type fickle struct {
	context.Context
	cancel context.CancelFunc
}

func (c fickle) Err() error {
	defer c.cancel()
	return c.Context.Err()
}

func TestACancelBeforeThePromptLeavesKeepsTheSession(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{"turn/start": plays(says("final_answer", "still here"), ended("completed"))})
	session, _ := f.open()
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := session.Turn(fickle{ctx, cancel}, "Never sent."); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn returned %v", err)
	}
	if got := harnesstest.Answer(t, session, "Work."); got != "still here" || f.count("turn/start") != 1 {
		t.Errorf("the answer is %q, after %d prompts", got, f.count("turn/start"))
	}
}

func TestEveryRequestIsAnswered(t *testing.T) {
	t.Parallel()
	questions := []struct{ method, params, path, write, readOnly string }{
		{"item/commandExecution/requestApproval", `{"command":"rm -rf x"}`, "result.decision", "accept", "decline"},
		{"item/fileChange/requestApproval", `{}`, "result.decision", "accept", "decline"},
		{"item/permissions/requestApproval", `{"permissions":{"network":{}}}`, "result.permissions", `{"network":{}}`, "{}"},
		{"mcpServer/elicitation/request", `{"_meta":{"codex_approval_kind":"mcp_tool_call"}}`, "result.action", "accept", "decline"},
		{"mcpServer/elicitation/request", `{"message":"Your name?"}`, "result.action", "decline", "decline"},
		{"item/tool/requestUserInput", `{"questions":[{"id":"q"}]}`, "result.answers.q.answers.0", unattended, unattended},
		{"new/request", `{}`, "error.code", "-32601", "-32601"},
		{"item/tool/call", `{"tool":"gone"}`, "result.success", "false", "false"},
	}
	var lines []string
	for i, q := range questions {
		lines = append(lines, fmt.Sprintf(`{"id":"q%d","method":%q,"params":%s}`, i, q.method, q.params))
	}
	for access, notices := range map[harness.Access]int{harness.Write: 3, harness.ReadOnly: 7} {
		f := newFake(t, dialogue{"turn/start": plays(lines...), fmt.Sprint("answer#", len(lines)): {ended("completed")}})
		f.req.Access = access
		session, sink := f.open()
		harnesstest.Answer(t, session, "Work.")
		for i, q := range questions {
			want := map[harness.Access]string{harness.Write: q.write, harness.ReadOnly: q.readOnly}[access]
			if got := f.received(fmt.Sprintf(`#(id=="q%d").%s`, i, q.path)); got != want {
				t.Errorf("with access %d, %s %s got %q, want %q", access, q.method, q.params, got, want)
			}
		}
		if got := sink.Notices(); len(got) != notices {
			t.Errorf("with access %d, the notices are %q, want %d", access, got, notices)
		}
	}
}

func TestCheckJudgesTheVersionFirst(t *testing.T) {
	t.Parallel()
	for script, class := range map[string]harness.Class{
		"echo private >&2; exit 127": harness.Binary,
		"echo private >&2; exit 1":   harness.Binary,
		"echo codex-cli 0.143.9":     harness.Version,
		"echo codex-cli 0.144.0":     "",
		"echo codex-cli 0.153.5":     "",
	} {
		f := newFake(t, nil)
		f.onVersion(script)
		_, err := Harness{}.Check(harnesstest.Context(t), f.req)
		if class == "" {
			if err != nil || f.count("initialize") != 1 || f.count("thread/start") != 0 {
				t.Errorf("%s: Check returned %v after %s", script, err, f.received("#.method"))
			}
		} else if strings.Contains(harnesstest.WantClass(t, err, class).Error(), "private") || f.launched() {
			t.Errorf("%s: Check returned %q; it launched the server: %v", script, err, f.launched())
		}
	}
	m := harnesstest.NewMachine(t)
	_, err := Harness{}.Check(harnesstest.Context(t), m.Request(m.Dir()))
	wantError(t, err, harness.Binary, "npm install")
}

func TestOnlyAChatGPTLoginIsASubscription(t *testing.T) {
	t.Parallel()
	for _, account := range []string{
		`{"account":{"type":"amazonBedrock"},"requiresOpenaiAuth":true}`,
		`{"account":{"type":"somethingNew"},"requiresOpenaiAuth":true}`,
		`{"account":{"type":"chatgpt"},"requiresOpenaiAuth":false}`,
	} {
		f := newFake(t, dialogue{"account/read": {result(account)}})
		_, err := Harness{}.Check(harnesstest.Context(t), f.req)
		wantError(t, err, harness.Auth, `auth "api"`)

		f.req.Auth = protocol.AuthAPI
		if ready, err := (Harness{}).Check(harnesstest.Context(t), f.req); err != nil || !ready.Billing.Billed {
			t.Errorf("%s as an API route: %+v, %v", account, ready, err)
		}
	}
}

func TestABreakdownLeavesTheCheckIncomplete(t *testing.T) {
	t.Parallel()
	for name, lines := range map[string][]string{"hangs": {}, "crashes": {crash}, "is offline": {refusal("workspace routing discovery failed")}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFake(t, dialogue{"account/read": lines})
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			_, err := Harness{}.Check(ctx, f.req)
			if class := harness.Classify(err).Class; err == nil || class != harness.Crash && class != harness.Server {
				t.Errorf("Check returned %v, want an error that is no gap", err)
			}
		})
	}
}
