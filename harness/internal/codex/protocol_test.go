package codex

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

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
	if got := sessiontest.Answer(t, session, "Work."); got != "answer" {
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

func TestASwitchToAnAPIKeyEndsTheSession(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{
		"turn/start":     plays(note("account/updated", `"authMode":"apikey"`), note("account/rateLimits/updated", `"rateLimits":{"primary":{"usedPercent":1}}`)),
		"turn/interrupt": {result("{}"), ended("interrupted")},
	})
	session, sink := f.open()
	for range 2 {
		_, err := session.Turn(harnesstest.Context(t), "Work.")
		sessiontest.WantFailure(t, err, harness.Auth, "apikey")
	}
	if events := sink.Events(); len(events) > 0 || f.count("turn/start") != 1 {
		t.Errorf("%d turns began, with the events %+v", f.count("turn/start"), events)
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
	ctx, turn := harnesstest.Context(t), sessiontest.Begin(t, session, sink, "Work.")
	if err := session.Pause(ctx); err == nil || !strings.Contains(err.Error(), "not now") {
		t.Errorf("the first Pause returned %v", err)
	}
	if err := session.Pause(ctx); err != nil || !turn.Outcome().Paused {
		t.Errorf("the second Pause returned %v, and the turn %+v", err, turn.Outcome())
	}
	if got := sessiontest.Answer(t, session, "Go on."); got != "second" {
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
			turn := sessiontest.Begin(t, session, sink, "Work.")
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
	turn := sessiontest.Begin(t, session, sink, "Work.")
	session.(harness.Adviser).Advise("wrap up")
	if got := turn.Outcome(); got.Answer != "done" || got.Paused || len(got.Undelivered) > 0 {
		t.Errorf("the turn ended as %+v", got)
	}
}

func TestACodexThatIgnoresAnInterruptIsStopped(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{"turn/start": plays()})
	session, sink := f.open()
	turn := sessiontest.Begin(t, session, sink, "Work.")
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
	if got := sessiontest.Answer(t, session, "Work."); got != "still here" || f.count("turn/start") != 1 {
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
		sessiontest.Answer(t, session, "Work.")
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

func TestAnotherThreadIsChargedButNeitherEndsTheTurnNorGetsItsGuidance(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{
		"turn/start": plays(elsewhere(note("turn/started", `"turn":{"id":"U"}`)), elsewhere(used(1)),
			elsewhere(says("final_answer", "the child's")), elsewhere(ended("completed")), says("commentary", "still at work")),
		"turn/steer": {result("{}"), says("final_answer", "the parent's"), ended("completed")},
	})
	session, sink := f.open()
	turn := sessiontest.Begin(t, session, sink, "Work.")
	sessiontest.AwaitEvent[protocol.TextOutput](t, sink, 1)
	if err := session.Steer(harnesstest.Context(t), "guidance"); err != nil && f.count("turn/steer") == 0 {
		t.Fatal(err)
	}
	answer, steered := turn.Outcome().Answer, f.received(`#(method=="turn/steer").params.[threadId,expectedTurnId]`)
	if answer != "the parent's" || steered != `["T","U"]` || sink.Tokens().Input != 1 {
		t.Errorf("the answer is %q, for %+v, and the guidance went to %s", answer, sink.Tokens(), steered)
	}
}
