package pi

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

func TestNoiseAndOthersQuestionsDoNotEndASession(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	m.FakePi("1.11.0", `say 'a banner' 42 '{"type":"new_thing"}' '{"type":"message_end","message":7}'
		say '{"type":"extension_ui_request","id":"q","method":"confirm","title":"Go on?"}'
		read -r answer
		case $answer in *'"cancelled":true'*) ;; *) exit 9 ;; esac
		printf '{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"Fine\377"}]}}\n'
		say '{"type":"agent_settled"}'
		exit 1`)
	session, sink := sessiontest.Open(t, Harness{}, m.Request(m.Home))
	if got := sessiontest.Answer(t, session, "Answer."); got != "Fine\uFFFD" {
		t.Errorf("the answer is %q", got)
	}
	if notices := sink.Notices(); len(notices) != 1 || !strings.Contains(notices[0], "Go on?") {
		t.Errorf("notices = %q", notices)
	}
}

func TestADeathIsReportedAndEndsTheCallsThatItLeft(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	gate, children := m.Gate(), make(chan child, 1)
	m.FakePi("1.10.0", `say '{"type":"extension_ui_request","id":"d","method":"input","title":"runhost-tool","placeholder":"{\"id\":\"c\",\"name\":\"subagent\",\"args\":{}}"}'
		`+gate.Command+`; echo 'out of memory' >&2; exit 3`)
	req := m.Request(m.Home)
	req.Tools = []harness.Tool{subagent(children)}
	session, sink := sessiontest.Open(t, Harness{}, req)

	turn := sessiontest.Begin(t, session, sink, "Delegate.")
	orphan := harnesstest.Receive(t, "the child", children)
	if err := session.Steer(t.Context(), "Unread."); err != nil {
		t.Fatal(err)
	}
	gate.Release()
	outcome, err := turn.Wait()
	sessiontest.WantFailure(t, err, harness.Crash, "exit status 3", "out of memory")
	if ends := sessiontest.EventsOf[protocol.ToolFinished](sink); len(ends) != 1 || orphan.ctx.Err() == nil || len(outcome.Undelivered) != 1 {
		t.Errorf("calls ended: %+v; the child's context: %v; undelivered: %q", ends, orphan.ctx.Err(), outcome.Undelivered)
	}
}

func TestAPiThatIgnoresAnAbortIsKilled(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	m.FakePi("1.10.0", "trap '' TERM; sleep 600")
	session, sink := sessiontest.Open(t, Harness{}, m.Request(m.Home))
	turn := sessiontest.Begin(t, session, sink, "Hang.")
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn: %v", err)
	}
	m.WantNoSurvivors()
}
