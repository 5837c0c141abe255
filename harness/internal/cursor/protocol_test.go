package cursor_test

import (
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/cursor"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func TestAFirstTurnBeginsOnceTheChatHasItsID(t *testing.T) {
	t.Parallel()
	_, req := scripted(t, `echo '{"log":"starting"}'; sleep 0.2; `+initEvent+"sleep 600")
	session, sink := sessiontest.Open(t, cursor.Harness{}, req)
	sessiontest.Begin(t, session, sink, "Go.")
	if got := sink.Identity().ID; got != "chat" {
		t.Errorf("the turn began in the session %q", got)
	}
}

func TestAResultStandsHoweverTheProcessEnds(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"sleep 600", "echo 'usage limit' >&2; exit 1"} {
		_, req := scripted(t, `printf 'banner\n\n42\n{"type":"new"}\n'; `+resultEvent+ending)
		session, sink := sessiontest.Open(t, cursor.Harness{}, req)
		if got := sessiontest.Answer(t, session, "Go."); got != "Done." || sink.Tokens().Input != 7 || len(sink.Events()) != 1 {
			t.Errorf("%s: answered %q for %+v, with %+v", ending, got, sink.Tokens(), sink.Events())
		}
	}
}

func TestATurnWithoutAGoodResultFails(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		script, message string
		class           harness.Class
	}{
		{`exit 0`, "no result", harness.Crash},
		{`printf '{"type":"resu'; kill -9 $$`, "SIGKILL", harness.Crash},
		{`echo '{"type":"result","is_error":true,"result":"It went wrong."}'`, "It went wrong.", harness.Agent},
		{initEvent + `sleep 600`, "no longer has chat gone", harness.Agent},
	} {
		_, req := scripted(t, c.script)
		req.Resume = "gone"
		session, _ := sessiontest.Open(t, cursor.Harness{}, req)
		_, err := session.Turn(harnesstest.Context(t), "Go.")
		sessiontest.WantFailure(t, err, c.class, c.message)
	}
}

func TestWorkIsEstimatedUntilTheResultAndOpenCallsAreClosed(t *testing.T) {
	t.Parallel()
	_, req := scripted(t, `echo '{"type":"tool_call","subtype":"started","call_id":"c","tool_call":{"readToolCall":{"args":{"path":"a"}}}}'; sleep 600`)
	session, sink := sessiontest.Open(t, cursor.Harness{}, req)
	turn := sessiontest.Begin(t, session, sink, strings.Repeat("x", 400))
	started := sessiontest.AwaitEvent[protocol.ToolStarted](t, sink, 1)
	want := harness.Usage{Estimated: true, Tokens: protocol.Tokens{Input: 100, Output: 3}}
	if usage := sink.Usages(); started.Tool != "read" || len(usage) != 1 || usage[0] != want {
		t.Errorf("started %+v for %+v", started, usage)
	}
	turn.Cancel()
	if end := sessiontest.AwaitEvent[protocol.ToolFinished](t, sink, 1); !end.IsError {
		t.Errorf("the call ended as %+v", end)
	}
}
