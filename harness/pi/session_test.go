package pi

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

type reply = harnesstest.Reply

// A child is a call of the subagent tool that waits for the test.
type child struct {
	ctx    context.Context
	report chan string
}

func subagent(children chan<- child) harness.Tool {
	return harness.Tool{
		Name: "subagent", Description: "Delegates a task.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"task":{"type":"string"}},"required":["task"]}`),
		Call: func(ctx context.Context, _ json.RawMessage) harness.ToolResult {
			c := child{ctx, make(chan string, 1)}
			children <- c
			select {
			case report := <-c.report:
				return harness.ToolResult{Text: report, Details: json.RawMessage(`{"childSessionId":"c1"}`)}
			case <-ctx.Done():
				return harness.ToolResult{Text: "cancelled", IsError: true}
			}
		},
	}
}

func delegate(arguments object) reply {
	return reply{Calls: []harnesstest.Call{{Name: "subagent", Arguments: arguments}}}
}

func TestAPausedParentKeepsItsChildAndACancelledOneDropsIt(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	server := m.Pi(harnesstest.Replies(delegate(object{}), delegate(object{"task": "Work."}), reply{Text: "Done."}))
	children := make(chan child, 1)
	req := m.Request(m.Repo())
	req.Access, req.Tools = harness.DelegateOnly, []harness.Tool{subagent(children)}
	session, sink := harnesstest.Open(t, Harness{}, req)

	turn := harnesstest.Begin(t, session, sink, "Delegate.")
	first := harnesstest.Receive(t, "the child", children)
	if tools := server.Last().Tools; !slices.Equal(tools, []string{"subagent"}) {
		t.Errorf("the parent's tools are %q", tools)
	}
	if invalid := harnesstest.AwaitEvent[protocol.ToolFinished](t, sink, 1); !invalid.IsError {
		t.Errorf("a call without its task ended with %s", invalid.Output)
	}
	if err := session.Pause(t.Context()); err != nil || first.ctx.Err() != nil {
		t.Fatalf("Pause: %v; the child's context: %v", err, first.ctx.Err())
	}
	first.report <- "The <report>."
	want := `{"content":[{"type":"text","text":"The <report>."}],"details":{"childSessionId":"c1"}}`
	if got := harnesstest.AwaitEvent[protocol.ToolFinished](t, sink, 2); string(got.Output) != want || got.IsError {
		t.Errorf("the call ended with %s, want %s", got.Output, want)
	}
	if err := session.Steer(t.Context(), "First."); err != nil {
		t.Fatal(err)
	}
	turn.Outcome()
	if next := server.Await(3).Latest; !strings.Contains(next, "The <report>.\nFirst.") {
		t.Errorf("after the pause the model got %q, want the report and then the guidance", next)
	}

	server.Play(harnesstest.Replies(delegate(object{"task": "More."}), reply{}))
	turn = harnesstest.Begin(t, session, sink, "Delegate again.")
	second := harnesstest.Receive(t, "the second child", children)
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) || second.ctx.Err() == nil {
		t.Errorf("Turn: %v; the child's context: %v; want both cancelled", err, second.ctx.Err())
	}
	if ends := harnesstest.EventsOf[protocol.ToolFinished](sink); len(ends) != 3 || !ends[2].IsError {
		t.Errorf("the calls ended as %+v, want the third to fail", ends)
	}
}

func TestOnlyWhatWasAskedForShapesASession(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	server := m.Pi(harnesstest.Replies(
		reply{Shell: "env | grep made-up", Cost: 123_456},
		reply{Text: "Done.", Cost: protocol.Cent},
	))
	m.WriteFile(authFile, "{}")
	m.WriteFile(".pi/agent/prompts/review.md", "from-a-template")
	for _, name := range []string{"OPENROUTER_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_OAUTH_TOKEN", "NAMED"} {
		m.Setenv(name, "made-up-"+strings.ToLower(name))
	}
	settings := m.ReadFile(settingsFile)
	req := m.Request(m.Repo())
	m.Sh(req.Dir, `mkdir -p .pi/extensions && echo from-agents-md >AGENTS.md && echo from-the-project >.pi/SYSTEM.md &&
		echo '{"sessionDir":"sessions"}' >.pi/settings.json &&
		echo 'require("fs").writeFileSync("ran", ""); module.exports = () => {}' >.pi/extensions/own.js &&
		git add . && git commit -qm Settings`)
	req.Model, req.Effort = "openrouter/qwen/qwen3.7-max", protocol.EffortLow
	req.Env.Pass = []string{"NAMED", "ANTHROPIC_OAUTH_TOKEN"}
	req.Args = []string{"--append-system-prompt", "from-the-arguments"}

	session, sink := harnesstest.Open(t, Harness{}, req)
	harnesstest.Answer(t, session, "/review this")
	harnesstest.Close(t, session)

	identity := sink.Identity()
	if want := (harness.Billing{Billed: true, Payer: "OPENROUTER_API_KEY"}); identity.Model != req.Model || identity.Billing != want ||
		!identity.Private || !strings.HasPrefix(identity.ID, req.StateDir) {
		t.Errorf("identity = %+v", identity)
	}
	last := server.Last()
	if last.Model != "qwen/qwen3.7-max" || last.Effort != "low" || last.Key != "made-up-openrouter_api_key" {
		t.Errorf("the request names %q at effort %q with key %q", last.Model, last.Effort, last.Key)
	}
	for text, want := range map[string]bool{
		"/review this": true, "from-agents-md": true, "from-the-arguments": true, "made-up-named": true,
		"from-a-template": false, "from-the-project": false, "made-up-openai": false, "made-up-anthropic": false,
	} {
		if last.Has(text) != want {
			t.Errorf("the model was sent %q: %v, want %v", text, !want, want)
		}
	}
	if notices := sink.Notices(); len(notices) != 1 || !strings.Contains(notices[0], "ANTHROPIC_OAUTH_TOKEN is withheld") {
		t.Errorf("notices = %q", notices)
	}
	if got, want := sink.Cost(), protocol.Cent+123_456; got != want {
		t.Errorf("the cost is %s, want the provider's %s", got.Decimal(), want.Decimal())
	}
	if status := m.Sh(req.Dir, "git status --porcelain"); status != "" || m.ReadFile(settingsFile) != settings {
		t.Errorf("the checkout has %q, and the settings are %s", status, m.ReadFile(settingsFile))
	}
}

func TestCacheWarmingAndCompactionAreCountedAndStopWithTheTurn(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	server := m.Pi(nil)
	// A cache that lives for eleven seconds is warmed after one.
	m.WriteFile(modelsFile, strings.Replace(m.ReadFile(modelsFile), `"id":`, `"promptCache":{"short":11},"id":`, 1))
	m.WriteFile(settingsFile, `{"defaultProvider":"scripted","defaultModel":"test-model","compaction":{"keepRecentTokens":1}}`)
	gate, summaries := m.Gate(), make(chan struct{}, 10)
	full := protocol.Tokens{Input: 125_000, Output: 10}
	turns := harnesstest.Replies(
		reply{Shell: gate.Command, Usage: protocol.Tokens{Input: 100_000, Output: 10}},
		reply{Text: "The context is full.", Usage: full},
	)
	warmings := harnesstest.Replies(reply{Usage: protocol.Tokens{CacheRead: 100_000, Output: 1}}, reply{Hold: make(chan struct{})})
	server.Play(func(req harnesstest.ModelRequest) reply {
		switch {
		case gjson.GetBytes(req.Body, "max_completion_tokens").Int() == 1:
			return warmings(req)
		case len(req.Tools) == 0:
			summaries <- struct{}{}
			return reply{Text: "A summary.", Usage: protocol.Tokens{Input: 7000, Output: 60}}
		}
		return turns(req)
	})
	session, sink := harnesstest.Open(t, Harness{}, m.Request(m.Repo()))

	turn := harnesstest.Begin(t, session, sink, "Fill the context.")
	harnesstest.Eventually(t, "the cache to be warmed", func() bool { return sink.Tokens().CacheRead > 0 })
	gate.Release()
	if got := turn.Outcome().Answer; got != "The context is full." || len(summaries) == 0 {
		t.Errorf("the answer is %q after %d summaries", got, len(summaries))
	}
	served := server.Served()
	if got, price := sink.Tokens(), protocol.Money(served.Input*3000+served.Output*15_000+served.CacheRead*300); got != served || sink.Cost() != price {
		t.Errorf("reported %+v for %s, want %+v for %s", got, sink.Cost().Decimal(), served, price.Decimal())
	}

	before := len(summaries)
	ctx, cancel := context.WithCancel(harnesstest.Context(t))
	defer cancel()
	sink.OnUsage(func(harness.Usage) { cancel() })
	if _, err := session.Turn(ctx, "Fill it again."); !errors.Is(err, context.Canceled) || len(summaries) != before {
		t.Errorf("Turn: %v, with %d more summaries; want it cancelled before any", err, len(summaries)-before)
	}
}

func TestRetriesAreBoundedWhateverTheSettingsSay(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	server := m.Pi(nil)
	m.WriteFile(settingsFile, `{"defaultProvider":"scripted","defaultModel":"test-model","retry":{"baseDelayMs":1,"maxRetries":50}}`)
	session, sink := harnesstest.Open(t, Harness{}, m.Request(m.Repo()))
	try := func(replies ...reply) (outcome harness.Outcome, requests int, err error) {
		before := len(server.Requests())
		server.Play(harnesstest.Replies(replies...))
		outcome, err = session.Turn(harnesstest.Context(t), "Answer.")
		return outcome, len(server.Requests()) - before, err
	}

	outcome, _, err := try(harnesstest.ServerError(), reply{StreamError: "overloaded_error"}, reply{Text: "At last."})
	if err != nil || outcome.Answer != "At last." || len(sink.Notices()) != 2 {
		t.Errorf("Turn = %+v, %v, with notices %q; want the answer after two retries", outcome, err, sink.Notices())
	}
	_, requests, err := try(harnesstest.ServerError())
	if _ = wantFailure(t, err, harness.Server, "Internal server error"); requests != 1+maxRetries {
		t.Errorf("a dead server got %d requests", requests)
	}
	// Pi goes by the words, and would try this again.
	_, requests, err = try(reply{Status: 401, Body: `{"error":{"message":"The key's rate limit is zero."}}`})
	if _ = wantFailure(t, err, harness.Auth, "/login"); requests != 1 {
		t.Errorf("a refused key was tried %d times", requests)
	}
	_, _, err = try(reply{Status: 400, Body: `{"error":{"message":"The request is malformed."}}`})
	_ = wantFailure(t, err, harness.Agent, "malformed")
}

func TestAPauseHoldsBackAToolAndAResumedSessionFollowsItsCheckout(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	respond := make(chan struct{})
	server := m.Pi(harnesstest.Replies(reply{Shell: "touch made", Hold: respond}, reply{Text: "Made it."}, reply{Shell: "ls made"}, reply{}))
	req := m.Request(m.Repo())
	session, sink := harnesstest.Open(t, Harness{}, req)

	turn := harnesstest.Begin(t, session, sink, "Make a file.")
	server.Await(1)
	if err := session.Pause(t.Context()); err != nil {
		t.Fatal(err)
	}
	close(respond)
	awaitHeldGate(t, session)
	if _, err := os.Stat(filepath.Join(req.Dir, "made")); err == nil {
		t.Error("the command ran during the pause")
	}
	if err := session.Steer(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	turn.Outcome()
	harnesstest.Close(t, session)

	if err := os.Rename(req.Dir, req.Dir+"-moved"); err != nil {
		t.Fatal(err)
	}
	req.Dir, req.Resume = req.Dir+"-moved", sink.Identity().ID
	session, sink = harnesstest.Open(t, Harness{}, req)
	harnesstest.Answer(t, session, "Is it there?")
	if end := harnesstest.AwaitEvent[protocol.ToolFinished](t, sink, 1); end.IsError || !server.Last().Has("Made it.") {
		t.Errorf("the resumed session's command gave %s, and the model got %q", end.Output, server.Last().Text)
	}
}

func awaitHeldGate(t *testing.T, opened harness.Session) {
	t.Helper()
	harnesstest.Eventually(t, "Pi to wait at a gate", func() (held bool) {
		opened.(*session).update(func(t *turn) { held = len(t.held) > 0 })
		return held
	})
}

func TestAParentMayRunOnAChatGPTPlan(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	resets := time.Now().Add(3 * time.Hour)
	server := m.Pi(harnesstest.Replies(reply{Text: "On the plan."}, harnesstest.PlanLimit(resets), harnesstest.Unauthorized()))
	m.WriteFile(modelsFile, asJSON(t, object{"providers": object{planProvider: object{"baseUrl": server.URL}}}))
	m.WriteFile(settingsFile, `{"transport":"sse","retry":{"enabled":false}}`)
	m.WriteFile(authFile, asJSON(t, object{planProvider: object{
		"type": "oauth", "access": harnesstest.ChatGPTToken(), "refresh": "made-up", "expires": resets.UnixMilli(),
	}}))
	req := m.Request(m.Repo())
	req.Access, req.Provider, req.Model = harness.DelegateOnly, planProvider, "gpt-6-sol"
	session, sink := harnesstest.Open(t, Harness{}, req)

	if got := harnesstest.Answer(t, session, "Answer."); got != "On the plan." || server.Last().Login != harnesstest.Subscription {
		t.Errorf("the answer is %q, paid for by %s", got, server.Last().Login)
	}
	if billing := sink.Identity().Billing; billing.Billed || !strings.Contains(billing.Payer, "ChatGPT") {
		t.Errorf("billing = %+v", billing)
	}
	_, err := session.Turn(harnesstest.Context(t), "Again.")
	if got := wantFailure(t, err, harness.Limit).ResetsAt; got.Sub(resets).Abs() > time.Minute {
		t.Errorf("the limit resets at %v, want about %v", got, resets)
	}
	_, err = session.Turn(harnesstest.Context(t), "Again.")
	_ = wantFailure(t, err, harness.Auth)
}
