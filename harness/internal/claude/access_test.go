package claude_test

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func TestWriteAccessAllowsAllButWhatTheUserReserved(t *testing.T) {
	r := realRig(t, harnesstest.Subscription)
	r.addSetting(`"permissions":{"ask":["Bash(touch asked)"],"deny":["Bash(touch denied)"]}`)
	r.server.Play(harnesstest.Replies(
		reply{Shell: "echo job >job.txt &"},
		reply{Shell: "bash -c ': >/dev/tcp/" + strings.Replace(strings.TrimPrefix(r.server.URL, "http://"), ":", "/", 1) + "' && touch connected"},
		call("Write", object{"file_path": filepath.Join(r.req.Dir, ".vscode/settings.json"), "content": "{}"}),
		call("Write", object{"file_path": filepath.Join(r.machine.Home, "cache.txt"), "content": "cached"}),
		reply{Shell: "touch asked"},
		reply{Shell: "touch denied"},
		reply{Text: "Done."},
	))
	// These arguments imply write access, and as they stand the CLI refuses them to root.
	r.req.Access, r.req.Args = harness.ReadOnly, []string{"--dangerously-skip-permissions", "--append-system-prompt", "extra-instruction"}
	r.run()
	harnesstest.Eventually(t, "the background job", func() bool { return r.has("job.txt") })
	for name, want := range map[string]bool{"connected": true, ".vscode/settings.json": true, "asked": false, "denied": false} {
		if r.has(name) != want {
			t.Errorf("%s exists: %v, want %v", name, !want, want)
		}
	}
	if r.machine.ReadFile("cache.txt") != "cached" || !r.server.Last().Has("extra-instruction") {
		t.Error("the file outside the checkout or the route's argument was lost")
	}
	r.wantNotices("asks for a person's approval", "denied permission to use Bash")
}

func TestReadOnlyHoldsAgainstTheUsersAllowRules(t *testing.T) {
	r := realRig(t, harnesstest.Subscription)
	r.addSetting(`"permissions":{"allow":["Bash","Write"],"defaultMode":"acceptEdits"}`)
	r.write("library.txt", "library-source")
	r.server.Play(harnesstest.Replies(
		read("library.txt"),
		call("Write", object{"file_path": filepath.Join(r.req.Dir, "made.txt"), "content": "made"}),
		reply{Text: "Done."},
	))
	r.req.Access = harness.ReadOnly
	r.run()
	last := r.server.Last()
	if !slices.Equal(offered(last), []string{"Glob", "Grep", "Read", "Skill"}) || !last.Has("library-source") || r.has("made.txt") {
		t.Errorf("the model was offered %q, and told %q", last.Tools, last.Text)
	}
}

// offered leaves out a placeholder that the CLI adds for itself.
func offered(request harnesstest.ModelRequest) []string {
	return slices.DeleteFunc(slices.Clone(request.Tools), func(name string) bool { return name == "DeferredToolPlaceholder" })
}

func hostTool(call func(context.Context) harness.ToolResult) []harness.Tool {
	return []harness.Tool{{
		Name: "delegate", Description: "Hands work over.", Parameters: json.RawMessage(`{"type":"object"}`),
		Call: func(ctx context.Context, _ json.RawMessage) harness.ToolResult { return call(ctx) },
	}}
}

func TestADelegatorHasOnlyTheHostsToolsAndGetsWholeResults(t *testing.T) {
	r := realRig(t, harnesstest.Subscription, call("delegate", nil))
	report := strings.Repeat("A long report. ", 16_000) + "Its end."
	r.req.Access = harness.DelegateOnly
	r.req.Tools = hostTool(func(context.Context) harness.ToolResult {
		return harness.ToolResult{Text: report, Details: json.RawMessage(`{"child":"c1"}`)}
	})
	r.run()
	if last := r.server.Last(); !slices.Equal(offered(last), []string{"mcp__host__delegate"}) || !last.Has(report) {
		t.Errorf("the model was offered %q, and got %d bytes", last.Tools, len(last.Latest))
	}
	if ends := sessiontest.EventsOf[protocol.ToolFinished](r.sink); len(ends) != 1 || gjson.GetBytes(ends[0].Output, "details.child").Str != "c1" {
		t.Errorf("got %d ends of the call, want one with its details", len(ends))
	}
}

func TestACancelledTurnEndsItsHostToolAndLeavesTheSessionUsable(t *testing.T) {
	r := realRig(t, harnesstest.Subscription, call("delegate", nil))
	called := make(chan struct{})
	r.req.Tools = hostTool(func(ctx context.Context) harness.ToolResult {
		close(called)
		<-ctx.Done()
		return harness.ToolResult{Text: "abandoned", IsError: true}
	})
	r.open()
	turn := sessiontest.Begin(t, r.session, r.sink, "Delegate.")
	harnesstest.Receive(t, "the call", called)
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("Turn returned %v, want its context's error", err)
	}
	if ends := sessiontest.EventsOf[protocol.ToolFinished](r.sink); len(ends) != 1 || !ends[0].IsError {
		t.Errorf("the call ended as %+v, want one error", ends)
	}
	r.wantRequests(1)
	if got := sessiontest.Answer(t, r.session, "Go on."); got != "Done." {
		t.Errorf("the next turn answered %q", got)
	}
	r.wantAllUsage()
}

func TestAPauseHoldsBackAToolThatHasNotStarted(t *testing.T) {
	paused := make(chan struct{})
	r := realRig(t, harnesstest.Subscription, reply{Shell: "touch ran", Hold: paused})
	r.open()
	turn := sessiontest.Begin(t, r.session, r.sink, "Work.")
	if err := r.session.Pause(t.Context()); err != nil {
		t.Fatal(err)
	}
	close(paused)
	sessiontest.AwaitEvent[protocol.ToolStarted](t, r.sink, 1)
	time.Sleep(300 * time.Millisecond) // no event can prove that nothing will happen
	if r.has("ran") {
		t.Error("the tool ran during the pause")
	}
	harnesstest.Eventually(t, "the paused response's usage", func() bool { return r.sink.Tokens() == r.server.Served() })
	if err := r.session.Steer(t.Context(), ""); err != nil {
		t.Fatal(err)
	}
	if answer := turn.Outcome().Answer; answer != "Done." || !r.has("ran") {
		t.Errorf("after the pause the answer is %q, and the tool ran: %v", answer, r.has("ran"))
	}
}

func TestAPausedTurnThatReachesItsAnswerEnds(t *testing.T) {
	paused := make(chan struct{})
	r := realRig(t, harnesstest.Subscription, reply{Text: "Done.", Hold: paused})
	r.open()
	turn := sessiontest.Begin(t, r.session, r.sink, "Work.")
	if err := r.session.Pause(t.Context()); err != nil {
		t.Fatal(err)
	}
	close(paused)
	if outcome := turn.Outcome(); outcome.Answer != "Done." || outcome.Paused {
		t.Errorf("the turn ended as %+v", outcome)
	}
}

func TestAPromptThatAHookRefusesIsNoAnswer(t *testing.T) {
	r := realRig(t, harnesstest.Subscription)
	r.addSetting(`"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"echo the-reason >&2; exit 2"}]}]}`)
	r.open()
	sessiontest.WantFailure(t, r.turn(harnesstest.Context(t)), harness.Agent, "hook", "the-reason")
}

func TestNoSettingTurnsTheGatesOff(t *testing.T) {
	steered := make(chan struct{})
	r := realRig(t, harnesstest.APIKey, reply{Shell: "true", Hold: steered})
	r.editSettings(`"env":{`, `"env":{"CLAUDE_CODE_SIMPLE":"1",`)
	r.addSetting(`"disableAllHooks":true`)
	r.req.Auth = protocol.AuthAPI
	r.open()
	turn := sessiontest.Begin(t, r.session, r.sink, "Work.")
	if err := r.session.Steer(t.Context(), "through-a-gate"); err != nil {
		t.Fatal(err)
	}
	close(steered)
	if outcome := turn.Outcome(); !r.server.Last().Has("through-a-gate") {
		t.Errorf("the turn passed no gate, and ended as %+v", outcome)
	}
}

func TestNoSettingSendsASubAgentToTheBackground(t *testing.T) {
	r := realRig(t, harnesstest.Subscription, subAgent(), reply{Text: "the-report"})
	r.editSettings(`"env":{`, `"env":{"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS":"0",`)
	if answer := r.run(); answer != "Done." || !strings.Contains(r.server.Last().Latest, "the-report") {
		t.Errorf("the turn answered %q after %q, want it to wait for the report", answer, r.server.Last().Latest)
	}
	r.wantRequests(3)
}
