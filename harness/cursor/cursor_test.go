package cursor_test

import (
	"os"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/cursor"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

func TestMain(m *testing.M) {
	proc.Main()
	harnesstest.RunFakes(map[string]func() int{"agent": fakeCursor})
	os.Exit(m.Run())
}

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(t *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			server := harnesstest.NewServer(t, nil)
			m.WriteFile("server", server.URL)
			m.Fake("agent")
			return cursor.Harness{}, server
		},
		Lacks: harnesstest.HostTools | harnesstest.Steering | harnesstest.Pausing | harnesstest.ExactStop |
			harnesstest.LiveUsage | harnesstest.ResetTime,
	})
}

const (
	initEvent   = `echo '{"type":"system","subtype":"init","session_id":"chat","model":"Auto"}'; `
	resultEvent = `echo '{"type":"result","is_error":false,"result":"Done.","usage":{"inputTokens":7}}'; `
)

// scripted installs a CLI that is logged in, and runs script for a turn.
func scripted(t *testing.T, script string) (*harnesstest.Machine, harness.Request) {
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	m.Script("cursor-agent", `case $1 in status|models) echo '✓ Logged in as someone'; exit; esac; `+script)
	return m, m.Request(m.Dir())
}

func TestCheckTellsWhoWouldPayOrWhatIsMissing(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	for _, c := range []struct {
		auth        protocol.Auth
		key, status string
		class       harness.Class
	}{
		{status: `echo '{"isAuthenticated":true}'`},
		{status: `echo '✓ Logged in as someone'`},
		{status: `echo '{"isAuthenticated":false}'`, key: "good", class: harness.Auth},
		{status: `echo 'Not logged in'; exit 1`, class: harness.Auth},
		{auth: protocol.AuthAPI, key: "good", status: `echo 'Not logged in'`},
		{auth: protocol.AuthAPI, key: "bad", class: harness.Auth},
		{auth: protocol.AuthAPI, class: harness.Auth},
	} {
		m.Setenv("CURSOR_API_KEY", c.key)
		m.Script("agent", `case $1 in --version) echo 2026.08.11-abc;; status) `+c.status+`;;
			models) test "$CURSOR_API_KEY" = good || { echo 'Error: The provided API key is invalid.' >&2; exit 1; };; esac`)
		req := m.Request(m.Dir())
		req.Auth = c.auth
		ready, err := cursor.Harness{}.Check(t.Context(), req)
		if c.class != "" {
			_ = harnesstest.WantClass(t, err, c.class)
		} else if err != nil || ready.Version != "2026.08.11" || ready.Billing.Billed != (c.auth == protocol.AuthAPI) {
			t.Errorf("%+v: got %+v, %v", c, ready, err)
		}
	}
	empty := harnesstest.NewMachine(t)
	_, err := cursor.Harness{}.Check(t.Context(), empty.Request(empty.Dir()))
	_ = harnesstest.WantClass(t, err, harness.Binary)
}

func TestTheKeyReachesOnlyARouteThatChoseIt(t *testing.T) {
	t.Parallel()
	m, req := scripted(t, `echo "key=$CURSOR_API_KEY" >~/seen; `+resultEvent)
	req.Env.Ambient = append(req.Env.Ambient, "CURSOR_API_KEY=made-up")
	for _, c := range []struct {
		auth    protocol.Auth
		pass    []string
		seen    string
		notices int
	}{
		{seen: "key=\n"},
		{pass: []string{"CURSOR_API_KEY"}, seen: "key=\n", notices: 1},
		{auth: protocol.AuthAPI, seen: "key=made-up\n"},
	} {
		req.Auth, req.Env.Pass = c.auth, c.pass
		session, sink := harnesstest.Open(t, cursor.Harness{}, req)
		harnesstest.Answer(t, session, "Go.")
		if got := m.ReadFile("seen"); got != c.seen || len(sink.Notices()) != c.notices {
			t.Errorf("%+v: the CLI saw %q, with notices %q", c, got, sink.Notices())
		}
	}
}

func TestArgumentsFollowTheRequest(t *testing.T) {
	t.Parallel()
	m, req := scripted(t, `echo "$* $HINT" >~/args; `+initEvent+resultEvent)
	req.Access, req.Model, req.Resume, req.Args = harness.ReadOnly, "gpt-5.4", "chat", []string{"--approve-mcps"}
	req.TurnEnv = func() []string { return []string{"HINT=new"} }
	session, sink := harnesstest.Open(t, cursor.Harness{}, req)
	harnesstest.Answer(t, session, "Go.")
	const want = "-p --output-format stream-json --trust --mode ask --model gpt-5.4 --resume chat --approve-mcps new\n"
	if got := m.ReadFile("args"); got != want || sink.Identity().Model != req.Model {
		t.Errorf("ran with %q as %+v", got, sink.Identity())
	}
	if h := (cursor.Harness{}); h.ImpliesWrite(req.Args) || !h.ImpliesWrite([]string{"--force"}) {
		t.Error("only --force should imply write")
	}
}

func TestAFirstTurnBeginsOnceTheChatHasItsID(t *testing.T) {
	t.Parallel()
	_, req := scripted(t, `echo '{"log":"starting"}'; sleep 0.2; `+initEvent+"sleep 600")
	session, sink := harnesstest.Open(t, cursor.Harness{}, req)
	harnesstest.Begin(t, session, sink, "Go.")
	if got := sink.Identity().ID; got != "chat" {
		t.Errorf("the turn began in the session %q", got)
	}
}

func TestAResultStandsHoweverTheProcessEnds(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"sleep 600", "echo 'usage limit' >&2; exit 1"} {
		_, req := scripted(t, `printf 'banner\n\n42\n{"type":"new"}\n'; `+resultEvent+ending)
		session, sink := harnesstest.Open(t, cursor.Harness{}, req)
		if got := harnesstest.Answer(t, session, "Go."); got != "Done." || sink.Tokens().Input != 7 || len(sink.Events()) != 1 {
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
		session, _ := harnesstest.Open(t, cursor.Harness{}, req)
		_, err := session.Turn(harnesstest.Context(t), "Go.")
		if failure := harnesstest.WantClass(t, err, c.class); !strings.Contains(failure.Error(), c.message) {
			t.Errorf("%s: the error is %q", c.script, failure)
		}
	}
}

func TestWorkIsEstimatedUntilTheResultAndOpenCallsAreClosed(t *testing.T) {
	t.Parallel()
	_, req := scripted(t, `echo '{"type":"tool_call","subtype":"started","call_id":"c","tool_call":{"readToolCall":{"args":{"path":"a"}}}}'; sleep 600`)
	session, sink := harnesstest.Open(t, cursor.Harness{}, req)
	turn := harnesstest.Begin(t, session, sink, strings.Repeat("x", 400))
	started := harnesstest.AwaitEvent[protocol.ToolStarted](t, sink, 1)
	want := harness.Usage{Estimated: true, Tokens: protocol.Tokens{Input: 100, Output: 3}}
	if usage := sink.Usages(); started.Tool != "read" || len(usage) != 1 || usage[0] != want {
		t.Errorf("started %+v for %+v", started, usage)
	}
	turn.Cancel()
	if end := harnesstest.AwaitEvent[protocol.ToolFinished](t, sink, 1); !end.IsError {
		t.Errorf("the call ended as %+v", end)
	}
}
