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

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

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
	session, sink := sessiontest.Open(t, Harness{}, req)

	turn := sessiontest.Begin(t, session, sink, "Delegate.")
	first := harnesstest.Receive(t, "the child", children)
	if tools := server.Last().Tools; !slices.Equal(tools, []string{"subagent"}) {
		t.Errorf("the parent's tools are %q", tools)
	}
	if invalid := sessiontest.AwaitEvent[protocol.ToolFinished](t, sink, 1); !invalid.IsError {
		t.Errorf("a call without its task ended with %s", invalid.Output)
	}
	if err := session.Pause(t.Context()); err != nil || first.ctx.Err() != nil {
		t.Fatalf("Pause: %v; the child's context: %v", err, first.ctx.Err())
	}
	first.report <- "The <report>."
	want := `{"content":[{"type":"text","text":"The <report>."}],"details":{"childSessionId":"c1"}}`
	if got := sessiontest.AwaitEvent[protocol.ToolFinished](t, sink, 2); string(got.Output) != want || got.IsError {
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
	turn = sessiontest.Begin(t, session, sink, "Delegate again.")
	second := harnesstest.Receive(t, "the second child", children)
	turn.Cancel()
	if _, err := turn.Wait(); !errors.Is(err, context.Canceled) || second.ctx.Err() == nil {
		t.Errorf("Turn: %v; the child's context: %v; want both cancelled", err, second.ctx.Err())
	}
	if ends := sessiontest.EventsOf[protocol.ToolFinished](sink); len(ends) != 3 || !ends[2].IsError {
		t.Errorf("the calls ended as %+v, want the third to fail", ends)
	}
}

func TestAPauseHoldsBackAToolAndAResumedSessionFollowsItsCheckout(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	respond := make(chan struct{})
	server := m.Pi(harnesstest.Replies(reply{Shell: "touch made", Hold: respond}, reply{Text: "Made it."}, reply{Shell: "ls made"}, reply{}))
	req := m.Request(m.Repo())
	session, sink := sessiontest.Open(t, Harness{}, req)

	turn := sessiontest.Begin(t, session, sink, "Make a file.")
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
	sessiontest.Close(t, session)

	if err := os.Rename(req.Dir, req.Dir+"-moved"); err != nil {
		t.Fatal(err)
	}
	req.Dir, req.Resume = req.Dir+"-moved", sink.Identity().ID
	session, sink = sessiontest.Open(t, Harness{}, req)
	sessiontest.Answer(t, session, "Is it there?")
	if end := sessiontest.AwaitEvent[protocol.ToolFinished](t, sink, 1); end.IsError || !server.Last().Has("Made it.") {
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
