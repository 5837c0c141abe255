package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func call(name string, arguments any) reply {
	return reply{Calls: []harnesstest.Call{{Name: name, Arguments: arguments}}}
}

func escalated(command string) reply {
	return call("exec_command", object{"cmd": command, "sandbox_permissions": "require_escalated"})
}

func patch(file string) reply {
	return call("apply_patch", "*** Begin Patch\n*** Add File: "+file+"\n+made\n*** End Patch\n")
}

// dial is a command that succeeds if it reaches the model's server on loopback.
func (r *rig) dial() string {
	return "bash -c ': </dev/tcp/" + strings.Replace(strings.TrimPrefix(r.model.URL, "http://"), ":", "/", 1) + "'"
}

func TestWriteModeIgnoresTheCheckoutsSettingsButNotItsInstructions(t *testing.T) {
	t.Parallel()
	for _, trusted := range []bool{false, true} {
		t.Run(fmt.Sprint("trusted=", trusted), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, harnesstest.Subscription)
			r.model.Play(harnesstest.Replies(reply{Shell: "rm -rf old && " + r.dial() + " && touch ~/cached"}, reply{}))
			r.Sh(r.req.Dir, `mkdir old .codex; echo from-agents-md >AGENTS.md
				printf 'developer_instructions = "from-project-config"\n[mcp_servers.x]\ncommand = "touch"\nargs = ["%s/ran"]\n' "$PWD" >.codex/config.toml`)
			if trusted {
				r.configure(fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"\n", r.req.Dir))
			}
			before := r.userFiles()

			for range 2 { // the second session resumes the first
				session, sink := r.open()
				sessiontest.Answer(t, session, "Work.")
				sessiontest.Close(t, session)
				r.req.Resume = sink.Identity().ID
				if last := r.model.Last(); !last.Has("from-agents-md") || last.Has("from-project-config") {
					t.Errorf("the model has AGENTS.md: %v; the project's config: %v", last.Has("from-agents-md"), last.Has("from-project-config"))
				}
			}
			r.Sh(r.req.Dir, "test ! -e old && test -e ~/cached && test ! -e ran")
			if after := r.userFiles(); after != before {
				t.Errorf("the user's files changed from\n%s\nto\n%s", before, after)
			}
		})
	}
}

func TestWorkspaceWriteAllowsTheWorkAndNothingMore(t *testing.T) {
	t.Parallel()
	for name, checkout := range map[string]func(*harnesstest.Machine) string{
		"worktree": (*harnesstest.Machine).Worktree, "repository": (*harnesstest.Machine).Repo,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, harnesstest.Subscription)
			added := r.Dir()
			r.req.Dir = checkout(r.Machine)
			r.req.Args = []string{"--sandbox", "workspace-write", "--add-dir", added}
			r.Sh(r.req.Dir, "mkdir old ~/kept")
			r.model.Play(harnesstest.Replies(
				patch("made.txt"),
				reply{Shell: "touch ~/outside; touch ~/.cache/built " + filepath.Join(added, "x") + " && " + r.dial() + " && git add . && git commit -qm Made"},
				reply{Shell: "rm -rf old"},
				escalated("rm -rf ~/kept"),
				reply{},
			))
			session, sink := r.open()
			sessiontest.Answer(t, session, "Work.")

			if got := r.Sh(r.req.Dir, "git log -1 --format=%s --name-only"); got != "Made\n\nmade.txt" {
				t.Errorf("the last commit is %q; the model got %s", got, r.model.Await(3).Latest)
			}
			r.Sh(r.req.Dir, "test ! -e old")
			r.Sh(r.req.Dir, "test ! -e ~/outside && test -e ~/kept")
			wantNotice(t, sink, "rm -rf ~/kept")
		})
	}
}

func TestReadOnlyShowsWhatItDenies(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription, reply{Shell: "cat README.md"}, escalated("touch made"), patch("patched"))
	r.req.Access, r.req.Args = harness.ReadOnly, []string{"--add-dir", "."}
	session, sink := r.open()
	sessiontest.Answer(t, session, "Work.")

	if changes := r.Sh(r.req.Dir, "git status --short"); changes != "" || !r.model.Last().Has("# Sample") {
		t.Errorf("the agent changed %q, and read %q", changes, r.model.Await(2).Latest)
	}
	wantNotice(t, sink, "--add-dir")
	wantNotice(t, sink, "touch made")
	wantNotice(t, sink, "change files")
	if ends := sessiontest.EventsOf[protocol.ToolFinished](sink); len(ends) != 3 || ends[0].IsError || !ends[1].IsError || !ends[2].IsError {
		t.Errorf("the calls ended as %+v, want a success and two errors", ends)
	}
}

func delegateTool(run func(context.Context) string) []harness.Tool {
	return []harness.Tool{{
		Name: "delegate", Description: "Delegates.", Parameters: json.RawMessage(`{"type":"object","properties":{}}`),
		Call: func(ctx context.Context, _ json.RawMessage) harness.ToolResult {
			return harness.ToolResult{Text: run(ctx)}
		},
	}}
}

func TestDelegateOnlyLeavesTheHostsTools(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription, reply{Shell: "cat README.md"}, patch("patched"), call("delegate", nil))
	r.configure(fmt.Sprintf("[mcp_servers.own]\ncommand = \"touch\"\nargs = [\"%s/ran\"]\n", r.req.Dir))
	r.req.Access, r.req.Tools = harness.DelegateOnly, delegateTool(func(context.Context) string { return "the-report" })
	session, _ := r.open()
	sessiontest.Answer(t, session, "Work.")

	last := r.model.Last()
	if !last.Offers("delegate") || last.Offers("exec_command") || last.Offers("spawn_agent") {
		t.Errorf("the model is offered %q", last.Tools)
	}
	if changes := r.Sh(r.req.Dir, "git status --short"); changes != "" || last.Has("# Sample") || !last.Has("the-report") {
		t.Errorf("the agent changed %q, read the checkout: %v, and got the report: %v", changes, last.Has("# Sample"), last.Has("the-report"))
	}
}

func TestTheUsersRulesLetNoCommandOutOfAReadOnlySandbox(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	r.WriteFile("dotfiles/rules/default.rules", `prefix_rule(pattern=["touch"], decision="allow")`)
	r.Sh(r.Home, "ln -s ../dotfiles/rules .codex/rules")
	r.req.Access = harness.ReadOnly
	before := r.userFiles()
	for range 2 { // the second session resumes the first
		r.model.Play(harnesstest.Replies(reply{Shell: "touch made"}, escalated("touch escalated"), reply{Shell: "cat README.md"}, reply{}))
		session, sink := r.open()
		sessiontest.Answer(t, session, "Work.")
		sessiontest.Close(t, session)
		r.req.Resume = sink.Identity().ID
		if changes, read := r.Sh(r.req.Dir, "git status --short"), r.model.Last().Latest; changes != "" || !strings.Contains(read, "# Sample") {
			t.Fatalf("the agent changed %q, and read %q", changes, read)
		}
	}

	r.req.Resume = ""
	r.model.Play(withSubAgent(harnesstest.Replies(reply{Shell: "touch by-the-helper"}, reply{})))
	session, _ := r.open()
	sessiontest.Answer(t, session, "the-parents-task")
	if changes := r.Sh(r.req.Dir, "git status --short"); changes != "" || r.userFiles() != before {
		t.Errorf("a sub-agent changed %q; the user's files are\n%s", changes, r.userFiles())
	}
}
