package codex

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/jsonrpc"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

var reconnecting = note("error", `"error":{"message":"Reconnecting... 2/5","codexErrorInfo":{"responseStreamDisconnected":{}}},"willRetry":true`)

// elsewhere moves a notification to a thread and a turn that were never announced.
var elsewhere = strings.NewReplacer(`"T"`, `"B"`, `"U"`, `"V"`).Replace

func TestAnErrorThatCodexRetriesFailsNothing(t *testing.T) {
	t.Parallel()
	session, sink := newFake(t, dialogue{"turn/start": plays(reconnecting, reconnecting, says("final_answer", "done"), ended("completed"))}).open()
	if got := harnesstest.Answer(t, session, "Work."); got != "done" {
		t.Errorf("the answer is %q", got)
	}
	wantNotice(t, sink, "Reconnecting")
}

func TestAnotherThreadIsChargedButNeitherEndsTheTurnNorGetsItsGuidance(t *testing.T) {
	t.Parallel()
	f := newFake(t, dialogue{
		"turn/start": plays(elsewhere(note("turn/started", `"turn":{"id":"U"}`)), elsewhere(used(1)),
			elsewhere(says("final_answer", "the child's")), elsewhere(ended("completed")), says("commentary", "still at work")),
		"turn/steer": {result("{}"), says("final_answer", "the parent's"), ended("completed")},
	})
	session, sink := f.open()
	turn := harnesstest.Begin(t, session, sink, "Work.")
	harnesstest.AwaitEvent[protocol.TextOutput](t, sink, 1)
	if err := session.Steer(harnesstest.Context(t), "guidance"); err != nil && f.count("turn/steer") == 0 {
		t.Fatal(err)
	}
	answer, steered := turn.Outcome().Answer, f.received(`#(method=="turn/steer").params.[threadId,expectedTurnId]`)
	if answer != "the parent's" || steered != `["T","U"]` || sink.Tokens().Input != 1 {
		t.Errorf("the answer is %q, for %+v, and the guidance went to %s", answer, sink.Tokens(), steered)
	}
}

func TestALoginThatPassesTheCheckButCannotBeRefreshedSaysHowToMendIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	r.model.Play(harnesstest.Replies(harnesstest.Unauthorized()))
	session, _ := r.open()
	_, err := session.Turn(harnesstest.Context(t), "Work.")
	wantError(t, err, harness.Auth, "codex login")
}

func FuzzNotifications(f *testing.F) {
	f.Add(strings.Join(plays(
		note("item/started", `"item":{"type":"commandExecution","id":"c"}`), note("item/agentMessage/delta", `"delta":"a"`),
		note("rawResponseItem/completed", `"item":{"type":"function_call"}`), used(1), reconnecting,
		note("rawResponse/completed", `"usage":{"inputTokens":5,"cachedInputTokens":9,"outputTokens":-1}`),
		note("item/completed", `"item":{"id":"c","status":"failed"}`), says("final_answer", "done"), ended("completed"),
	), "\n"))
	f.Add(strings.Join(plays(
		elsewhere(note("turn/started", `"turn":{"id":"U"}`)), note("model/rerouted", `"toModel":"m"`), note("account/updated", `"authMode":null`),
		note("account/rateLimits/updated", `"rateLimits":{"primary":{"usedPercent":100,"resetsAt":4102444800},"credits":{"hasCredits":true}}`),
		note("turn/completed", `"turn":{"status":"failed","error":{"codexErrorInfo":{"http":{"httpStatusCode":429}}}}`),
	), "\n"))
	f.Add(note("account/rateLimits/updated", `"rateLimits":{"primary":{"usedPercent":-1,"windowDurationMins":-1,"resetsAt":99999999999999}}`))
	f.Add(note("rawResponse/completed", `"usage":{"inputTokens":-9223372036854775807,"cachedInputTokens":9}`))
	m := harnesstest.NewMachine(f)
	req := m.Request(m.Home)
	req.Deltas, req.Log = true, slog.New(slog.DiscardHandler)
	gone, err := link.Start(req, link.Discard, link.CLI{Argv: []string{"true"}, Env: m.Env()})
	if err != nil {
		f.Fatal(err)
	}
	gone.Close(f.Context())

	f.Fuzz(func(t *testing.T, stream string) {
		sink := new(harnesstest.Sink)
		s := newSession(req, sink)
		s.server, s.threadID = &server{link: gone, conn: jsonrpc.New(gone, jsonrpc.Bare)}, "T"
		turn, err := s.begin(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(stream, "\n") {
			if message := []byte(line); strings.HasPrefix(line, "{") && json.Valid(message) { // as the link checks
				s.notified(link.Text(message, "method"), link.Field(message, "params"))
			}
		}
		_, _ = s.finish(turn, nil) // a failure is as good an end as any
		started, finished := harnesstest.EventsOf[protocol.ToolStarted](sink), harnesstest.EventsOf[protocol.ToolFinished](sink)
		if _, err := json.Marshal(sink.Events()); err != nil || len(started) != len(finished) {
			t.Errorf("%d calls started and %d finished: %v", len(started), len(finished), err)
		}
		for _, usage := range sink.Usages() {
			if n := usage.Tokens; n != n.Since(protocol.Tokens{}) || max(n.Input, n.Output, n.CacheRead, n.CacheWrite) > link.MaxTokens {
				t.Errorf("an increment is %+v", n)
			}
		}
	})
}
