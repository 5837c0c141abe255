package acp_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"example.com/runhost/harness"
	"example.com/runhost/harness/acp"
	"example.com/runhost/harness/command"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

func TestMain(m *testing.M) {
	proc.Main()
	harnesstest.RunFakes(map[string]func() int{"fake-agent": fakeAgent, "flood-agent": floodAgent})
	os.Exit(m.Run())
}

func row(program string, args ...string) acp.Harness {
	return acp.Harness{Program: command.Program{Command: program, Args: args, Grace: time.Second}}
}

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(t *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			server := harnesstest.NewServer(t, nil)
			return row(m.Fake("fake-agent"), server.URL), server
		},
		Lacks: harnesstest.HostTools | harnesstest.ExactStop | harnesstest.LiveUsage | harnesstest.ResetTime,
	})
}

const (
	hello   = `"result":{"protocolVersion":1,"agentCapabilities":{"sessionCapabilities":{"resume":{}}},"authMethods":[{"name":"Run x login"}]}`
	created = `"result":{"sessionId":"s"}`
	ended   = `"result":{"stopReason":"end_turn"}`
)

// scripted returns an agent that answers its requests in order, and keeps them in ~/requests. Each step
// is the rest of an answer, after any lines that go before it. Then the agent runs the shell script last.
func scripted(t *testing.T, last string, steps ...string) (*harnesstest.Machine, acp.Harness, harness.Request) {
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	var script strings.Builder
	for i, step := range steps {
		cut := strings.LastIndex(step, "\n") + 1
		lines := fmt.Sprintf(`%s{"id":%d,%s}`, step[:cut], i+1, step[cut:])
		fmt.Fprintf(&script, "read -r line || exit; echo \"$line\" >>~/requests; printf '%%s\\n' %s\n", harnesstest.Quote(lines))
	}
	return m, row(m.Script("agent", script.String()+last)), m.Request(m.Dir())
}

const drain = "cat >>~/requests"

func update(fields string) string {
	return `{"method":"session/update","params":{"sessionId":"s","update":{` + fields + "}}}\n"
}

func cost(amount string) string {
	return update(`"sessionUpdate":"usage_update","used":9,"cost":{"currency":"USD","amount":` + amount + `}`)
}

func TestAHandshakeThatFailsIsClassified(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		steps   []string
		class   harness.Class
		message string
	}{
		{nil, harness.Crash, "exit status 3"},
		{[]string{`"result":{"protocolVersion":2}`}, harness.Version, "version 2"},
		{[]string{hello, `"error":{"code":-32000,"message":"No."}`}, harness.Auth, "Run x login"},
		{[]string{hello, `"result":{}`}, harness.Crash, "without a sessionId"},
		{[]string{hello, `"result":{"sessionId":"s","models":{"availableModels":[{"modelId":"a"},{"modelId":"b"}]}}`}, harness.Model, "offers a, b"},
	} {
		_, h, req := scripted(t, "exit 3", c.steps...)
		req.Model = "c"
		_, err := h.Check(t.Context(), req)
		if failure := harnesstest.WantClass(t, err, c.class); !strings.Contains(failure.Error(), c.message) {
			t.Errorf("the error is %q, want %q in it", failure, c.message)
		}
	}
	_, _, req := scripted(t, "")
	_, err := row("no-such-agent").Check(t.Context(), req)
	_ = harnesstest.WantClass(t, err, harness.Binary)
}

func TestModelEffortAndModeAreChosenFromWhatIsOffered(t *testing.T) {
	t.Parallel()
	m, h, req := scripted(t, drain, hello,
		`"result":{"sessionId":"s","modes":{"availableModes":[{"id":"code"},{"id":"plan"}]},`+
			`"configOptions":[{"id":"m","category":"model","currentValue":"a","options":[{"group":"g","options":[{"value":"a"},{"value":"b"}]}]}]}`,
		`"result":{"configOptions":[{"id":"e","category":"thought_level","options":[{"value":"high"}]}]}`, `"result":{}`, `"result":{}`)
	h.Model, req.Effort, req.Access = "b", "high", harness.ReadOnly
	_, sink := harnesstest.Open(t, h, req)
	for _, want := range []string{`"configId":"m","sessionId":"s","value":"b"`, `"configId":"e","sessionId":"s","value":"high"`, `"modeId":"plan"`} {
		if got := m.ReadFile("requests"); !strings.Contains(got, want) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
	if sink.Identity().Model != "b" || len(sink.Notices()) > 0 {
		t.Errorf("identified %+v, with notices %q", sink.Identity(), sink.Notices())
	}
}

func TestARunningTotalIsChargedOnceEvenAcrossAResume(t *testing.T) {
	t.Parallel()
	const cent = protocol.Cent
	_, h, first := scripted(t, drain, hello, created, cost("0.25")+cost("0.25")+cost("0")+cost("0.28")+
		update(`"sessionUpdate":"usage_update","cost":{"currency":"EUR","amount":5}`)+
		`"result":{"usage":{"inputTokens":100,"cachedReadTokens":60,"outputTokens":5,"totalTokens":105}}`)
	session, sink := harnesstest.Open(t, h, first)
	harnesstest.Answer(t, session, "Go.")
	want := []harness.Usage{{Cost: 25 * cent, WholeTurn: true}, {Cost: 3 * cent, WholeTurn: true}, {Tokens: protocol.Tokens{Input: 40, CacheRead: 60, Output: 5}}}
	if diff := cmp.Diff(want, sink.Usages()); diff != "" {
		t.Errorf("usage (-want +got):\n%s", diff)
	}

	for _, total := range []string{"0.30", "0.02"} { // the counter goes on, or starts again
		_, h, req := scripted(t, drain, hello, cost("0.28")+`"result":null`, cost(total)+ended)
		req.StateDir, req.Resume = first.StateDir, "s"
		session, sink := harnesstest.Open(t, h, req)
		if harnesstest.Answer(t, session, "Go."); sink.Cost() != 2*cent {
			t.Errorf("a total of %s was charged as %v", total, sink.Cost())
		}
	}
}

func TestOddUpdatesLeaveAWellFormedStream(t *testing.T) {
	t.Parallel()
	chunk := func(text string) string {
		return update(`"content" : {"text": "` + text + `"}, "sessionUpdate": "agent_message_chunk"`)
	}
	_, h, req := scripted(t, drain, hello, created, "banner\n"+chunk("One")+chunk(`\ud83d\ude00`)+
		strings.Replace(chunk("a sub-agent's"), `"s"`, `"other"`, 1)+
		update(`"sessionUpdate":"agent_thought_chunk","content":{"text":"hm"}`)+
		update(`"sessionUpdate":"tool_call","toolCallId":"a","title":"Read x","kind":"read","status":"completed","content":[1]`)+
		update(`"sessionUpdate":"tool_call_update","toolCallId":"a","status":"completed"`)+
		update(`"sessionUpdate":"tool_call","toolCallId":"b","title":"grep","status":"in_progress","rawInput":{}`)+
		chunk("Two")+`"result":{"stopReason":"max_tokens"}`)
	session, sink := harnesstest.Open(t, h, req)
	answer := harnesstest.Answer(t, session, "Go.")
	want := []protocol.Event{
		protocol.TextOutput{Text: "One😀"},
		protocol.ToolStarted{CallID: "a", Tool: "read", Input: []byte(`{"title":"Read x"}`)},
		protocol.ToolFinished{CallID: "a", Tool: "read", Output: []byte(`[1]`)},
		protocol.ToolStarted{CallID: "b", Tool: "grep", Input: []byte(`{}`)},
		protocol.TextOutput{Text: "Two"},
		protocol.ToolFinished{CallID: "b", Tool: "grep", Output: []byte(`null`), IsError: true},
	}
	if diff := cmp.Diff(want, sink.Events()); diff != "" || answer != "Two" || len(sink.Notices()) != 1 {
		t.Errorf("answered %q with notices %q; events (-want +got):\n%s", answer, sink.Notices(), diff)
	}
}

func TestEveryQuestionIsAnsweredByAccess(t *testing.T) {
	t.Parallel()
	ask := func(kind string) string {
		return `{"id":"` + kind + `","method":"session/request_permission","params":{"toolCall":{"kind":"` + kind + `"},` +
			`"options":[{"optionId":"y","kind":"allow_always"},{"optionId":"n","kind":"reject_once"}]}}` + "\n"
	}
	for access, want := range map[harness.Access]string{harness.Write: "yyy", harness.ReadOnly: "ynn", harness.DelegateOnly: "nnn"} {
		m, h, req := scripted(t, drain, hello, created, ask("read")+ask("edit")+ask("fetch")+`{"id":0,"method":"cursor/ask_question"}`+"\n"+ended)
		req.Access = access
		session, _ := harnesstest.Open(t, h, req)
		harnesstest.Answer(t, session, "Go.")
		harnesstest.Close(t, session)
		if got := m.Sh(m.Home, `sed -n 's/.*"optionId":"\(.\)".*/\1/p; s/.*-32601.*/?/p' requests | tr -d '\n'`); got != want+"?" {
			t.Errorf("with access %d the answers are %q, want %q", access, got, want+"?")
		}
	}
}

func TestAnAgentThatIgnoresACancelIsEnded(t *testing.T) {
	t.Parallel()
	m, h, req := scripted(t, "trap '' TERM; sleep 600", hello, created)
	session, sink := harnesstest.Open(t, h, req)
	turn := harnesstest.Begin(t, session, sink, "Go.")
	if err := session.Steer(t.Context(), "More."); !errors.Is(err, harness.ErrNotDelivered) {
		t.Errorf("Steer, which was not advertised, returned %v", err)
	}
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("the turn returned %v", err)
	}
	m.WantNoSurvivors()
}

func TestGuidanceThatTheModelNeverSawComesBack(t *testing.T) {
	t.Parallel()
	const (
		steers   = `"result":{"protocolVersion":1,"_meta":{"steering":{"supported":true}}}`
		injected = `echo '{"id":4,"result":{"outcome":"injected"}}'; `
		failed   = `echo '{"id":3,"error":{"code":-32603,"message":"It broke."}}'; `
	)
	calls := func(id string) string {
		return "printf %s '" + update(`"sessionUpdate":"tool_call","toolCallId":"`+id+`","status":"completed"`) + "'; "
	}
	for name, c := range map[string]struct {
		before, after string // what the agent does with the guidance, and once Steer has returned
		again         int
	}{
		"taken as the turn fails":           {failed + "sleep 0.2; " + injected, "", 1},
		"taken during the last response":    {injected, calls("a") + failed, 1},
		"followed by a request and a reply": {injected, calls("a") + calls("b") + failed, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m, h, req := scripted(t, "read -r prompt; read -r guidance; "+c.before+
				"until test -e ~/steered; do sleep 0.02; done; "+c.after+drain, steers, created)
			session, sink := harnesstest.Open(t, h, req)
			turn := harnesstest.Begin(t, session, sink, "Go.")
			err := session.Steer(harnesstest.Context(t), "More.")
			m.WriteFile("steered", "")
			outcome, _ := turn.Wait()
			again := len(outcome.Undelivered)
			if errors.Is(err, harness.ErrNotDelivered) {
				again++
			}
			if again != c.again {
				t.Errorf("Steer returned %v, and the guidance is to be sent %d more times, want %d", err, again, c.again)
			}
		})
	}
}

// A slowSink keeps a turn in Working.
type slowSink struct {
	harnesstest.Sink
	working func()
}

func (s *slowSink) Working() {
	s.Sink.Working()
	s.working()
}

func TestCloseWaitsForTheUsageOfTheTurnThatItEnds(t *testing.T) {
	t.Parallel()
	_, h, req := scripted(t, drain, hello, created, `"result":{"stopReason":"cancelled","usage":{"inputTokens":7}}`)
	closed := make(chan struct{})
	sink := &slowSink{working: func() {
		select {
		case <-closed:
		case <-time.After(500 * time.Millisecond): // no event can show that Close is waiting
		}
	}}
	session, err := h.Open(harnesstest.Context(t), req, sink)
	if err != nil {
		t.Fatal(err)
	}
	harnesstest.Begin(t, session, &sink.Sink, "Go.")
	harnesstest.Close(t, session)
	if got := sink.Tokens().Input; got != 7 {
		t.Errorf("%d tokens were reported by the end of Close, want 7", got)
	}
	close(closed)
}

// The real agent takes seconds to start, so two launches cover it all.
func TestOpenCodeWorksIsCancelledFailsAndResumes(t *testing.T) {
	t.Parallel()
	type reply = harnesstest.Reply
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	gate, req, h := m.Gate(), m.Request(m.Repo()), row("opencode", "acp")
	server := m.OpenCode(harnesstest.Replies(
		reply{Text: "Checking.", Shell: "echo hi | tee made"}, reply{Text: "It printed hi."},
		reply{Shell: gate.Command}, harnesstest.Unauthorized(),
	))
	const perRequest protocol.Money = 450_000 // 100 tokens in and 10 out

	session, sink := harnesstest.Open(t, h, req)
	if got := harnesstest.Answer(t, session, "Run it."); got != "It printed hi." || m.Sh(req.Dir, "cat made") != "hi" {
		t.Errorf("the answer is %q", got)
	}
	call := harnesstest.AwaitEvent[protocol.ToolStarted](t, sink, 1)
	if call.Tool != "bash" || !strings.Contains(string(call.Input), "tee made") || sink.Identity().Model != harnesstest.PiModel {
		t.Errorf("%+v called %s with %s", sink.Identity(), call.Tool, call.Input)
	}
	wantTurnCost(t, sink, 2*perRequest)

	turn := harnesstest.Begin(t, session, sink, "Wait.")
	gate.AwaitStart()
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("the cancelled turn returned %v", err)
	}
	_, err := session.Turn(harnesstest.Context(t), "Fail.")
	_ = harnesstest.WantClass(t, err, harness.Auth)
	harnesstest.Close(t, session)

	server.Play(harnesstest.Replies(reply{Text: "Still here."}, reply{Shell: "rm made"}, reply{Text: "I could not."}))
	req.Resume, req.Access = sink.Identity().ID, harness.ReadOnly
	session, sink = harnesstest.Open(t, h, req)
	if got := harnesstest.Answer(t, session, "Again."); got != "Still here." || len(sink.Events()) != 1 || !server.Last().Has("It printed hi.") {
		t.Errorf("the resumed session answered %q, with %+v", got, sink.Events())
	}
	wantTurnCost(t, sink, perRequest)
	harnesstest.Answer(t, session, "Remove it.")
	m.Sh(req.Dir, "test -e made")
}

func wantTurnCost(t *testing.T, sink *harnesstest.Sink, want protocol.Money) {
	t.Helper()
	if sink.Cost() != want || sink.Tokens().Total() == 0 {
		t.Errorf("the usage is %+v, want tokens and a cost of %d", sink.Usages(), want)
	}
}
