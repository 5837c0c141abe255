package pi

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

func TestAMissingOldOrBrokenPiIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script string
		class  harness.Class
		says   string
	}{
		"missing":         {"", harness.Binary, "npm install -g"},
		"without Node":    {"echo 'node: not found' >&2; exit 127", harness.Binary, "Node 22.19"},
		"too old":         {`[ "$1" = --version ] && exec echo 0.50.1; echo 'Unknown option' >&2; exit 1`, harness.Version, "0.50.1, but 1.10.0"},
		"failing to load": {`[ "$1" = --version ] && exec echo 1.10.0; echo 'Bad settings' >&2; exit 1`, harness.Crash, "Bad settings"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harnesstest.NewMachine(t)
			if test.script != "" {
				m.Script("pi", test.script)
			}
			_, err := Harness{}.Check(harnesstest.Context(t), m.Request(m.Home))
			_ = wantFailure(t, err, test.class, test.says)
		})
	}
}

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
	session, sink := harnesstest.Open(t, Harness{}, m.Request(m.Home))
	if got := harnesstest.Answer(t, session, "Answer."); got != "Fine\uFFFD" {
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
	session, sink := harnesstest.Open(t, Harness{}, req)

	turn := harnesstest.Begin(t, session, sink, "Delegate.")
	orphan := harnesstest.Receive(t, "the child", children)
	if err := session.Steer(t.Context(), "Unread."); err != nil {
		t.Fatal(err)
	}
	gate.Release()
	outcome, err := turn.Wait()
	_ = wantFailure(t, err, harness.Crash, "exit status 3", "out of memory")
	if ends := harnesstest.EventsOf[protocol.ToolFinished](sink); len(ends) != 1 || orphan.ctx.Err() == nil || len(outcome.Undelivered) != 1 {
		t.Errorf("calls ended: %+v; the child's context: %v; undelivered: %q", ends, orphan.ctx.Err(), outcome.Undelivered)
	}
}

func TestAPiThatIgnoresAnAbortIsKilled(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	m.FakePi("1.10.0", "trap '' TERM; sleep 600")
	session, sink := harnesstest.Open(t, Harness{}, m.Request(m.Home))
	turn := harnesstest.Begin(t, session, sink, "Hang.")
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn: %v", err)
	}
	m.WantNoSurvivors()
}

var classes = map[string]harness.Class{
	`401: {"message":"Invalid API key","code":401}`:                           harness.Auth,
	`403: {"message":"Forbidden"}`:                                            harness.Auth,
	`No API key found for openrouter.`:                                        harness.Auth,
	`402: {"message":"You can only afford 500 tokens","code":402}`:            harness.Limit,
	`OpenAI API error (429): Slow down`:                                       harness.Limit,
	`403: {"message":"Key limit exceeded"}`:                                   harness.Limit,
	`400 {"error":{"message":"Your credit balance is too low"}}`:              harness.Limit,
	`404: {"message":"No such model","code":"model_not_found"}`:               harness.Model,
	`400: {"message":"acme/x is not a valid model ID"}`:                       harness.Model,
	`502 <html>Bad gateway, invalid API key</html>`:                           harness.Server,
	`Connection error.: connect ECONNREFUSED 127.0.0.1:401`:                   harness.Server,
	`Request timed out.: This operation was aborted (20)`:                     harness.Server,
	`400: {"message":"This model's maximum context length is 429 tokens"}`:    harness.Agent,
	`400: {"message":"The tool's schema has a field named \"server_error\""}`: harness.Agent,
	``: harness.Agent,
}

func TestFailuresAreClassifiedByStatusFirst(t *testing.T) {
	t.Parallel()
	for message, want := range classes {
		if got := classify(message, 0).Class; got != want {
			t.Errorf("classify(%q) = %s, want %s", message, got, want)
		}
	}
}

func FuzzClassify(f *testing.F) {
	for message := range classes {
		f.Add(message, 0)
	}
	f.Add("You have hit your ChatGPT usage limit. Try again in ~180 min.", 429)
	f.Fuzz(func(t *testing.T, message string, status int) {
		failure := classify(message, status)
		if !strings.Contains(failure.Error(), strings.TrimSpace(message)) {
			t.Errorf("%q has lost the cause %q", failure, message)
		}
		if failure.Class != harness.Limit && !failure.ResetsAt.IsZero() {
			t.Errorf("a failure of class %s has a reset time", failure.Class)
		}
	})
}

func FuzzHandle(f *testing.F) {
	f.Add(`{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"a"}],"usage":{"input":-1,"cost":{"total":-2}}}}`)
	f.Add(`{"type":"tool_execution_start","toolCallId":"c"}`)
	f.Add(`{"type":"tool_execution_end","toolCallId":"c","result":{"details":{}}}`)
	f.Add(`{"type":"extension_ui_request","method":"input","title":"runhost-tool","placeholder":"{"}`)
	f.Add(`{"type":"auto_retry_start","attempt":9,"delayMs":1e300}`)
	m := harnesstest.NewMachine(f)
	gone, err := link.Start(m.Request(m.Home), link.Discard, link.CLI{Argv: []string{"true"}, Env: m.Env()})
	if err != nil {
		f.Fatal(err)
	}
	gone.Close(f.Context())

	f.Fuzz(func(t *testing.T, line string) {
		if !json.Valid([]byte(line)) {
			t.Skip("the link passes on only JSON")
		}
		sink := new(harnesstest.Sink)
		s := &session{sink: sink, link: gone, turn: newTurn(t.Context())}
		s.handle([]byte(line))
		if _, err := json.Marshal(sink.Events()); err != nil {
			t.Errorf("an event cannot be written: %v", err)
		}
		if tokens := sink.Tokens(); tokens != tokens.Since(protocol.Tokens{}) || sink.Cost() < 0 {
			t.Errorf("usage is negative: %+v", sink.Usages())
		}
	})
}
