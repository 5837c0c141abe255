//go:build unix

package main

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/runhost/harness/harnesstest"
)

// A step is a tool call of a scripted model.
type step struct {
	after, tool string // what the result before must hold, and what to call next
	arguments   args
}

// runAndApply plays a model that takes first steps of its own, and then a run from its start to the user's folder.
func runAndApply(first ...step) harnesstest.Script {
	runID := regexp.MustCompile(`\d{8}-\d{6}-\w{7}`)
	var taken int
	return func(r harnesstest.ModelRequest) harnesstest.Reply {
		id := runID.FindString(r.Text)
		steps := slices.Concat(first, []step{
			{"", "mcp__contractor__contractor_run", job("worker", nil)},
			{"liveBudgetPath", "mcp__contractor__contractor_status", args{"run_id": id, "wait_seconds": 50}},
			{"The budget is spent", "mcp__contractor__contractor_report", args{"run_id": id}},
			{"Changed files", "mcp__contractor__contractor_apply", args{"run_id": id}},
			{"applied", "", nil},
		})
		now := steps[min(taken, len(steps)-1)]
		taken++
		// Codex lists no server's tools in its requests.
		offered := now.tool == "" || r.API == harnesstest.Responses || r.Offers(now.tool)
		switch {
		case !strings.Contains(r.Latest, now.after) || !offered:
			return harnesstest.Reply{Text: "Cannot call " + now.tool + " after: " + r.Latest}
		case now.tool == "":
			return harnesstest.Reply{Text: "All done."}
		}
		return harnesstest.Reply{Calls: []harnesstest.Call{{Name: now.tool, Arguments: now.arguments}}}
	}
}

// agent runs the machine's pinned CLI in the repository, and returns its standard output.
func (d *desk) agent(name string, arguments ...string) string {
	d.t.Helper()
	cmd := exec.CommandContext(harnesstest.Context(d.t), filepath.Join(d.Bin, name), arguments...)
	cmd.Dir, cmd.Env, cmd.Stderr = d.repo, d.Env(), d.t.Output()
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%s %q: %v\n%s", name, arguments, err, out)
	}
	return string(out)
}

// register sets the server up as the manual says.
func (d *desk) register(name, root string) {
	d.t.Helper()
	d.agent(name, "mcp", "add", "contractor", "--", "contractor-mcp", "--max-budget", "20", "--max-runs", "2", "--root", root)
}

func TestClaudeCodeRunsAndAppliesThroughTheServer(t *testing.T) {
	d := newDesk(t)
	// Claude Code loads a server's tools on demand.
	d.Claude(harnesstest.Subscription, runAndApply(step{"", "ToolSearch", args{"query": "contractor", "max_results": 20}}))
	d.register("claude", d.repo)
	if answer := d.agent("claude", "-p", "Have the lines added.", "--allowedTools", "mcp__contractor"); answer != "All done.\n" {
		t.Fatalf("Claude answered: %s", answer)
	}
	d.wantWork("line 1\n")
}

func TestCodexRunsAndAppliesThroughTheServer(t *testing.T) {
	d := newDesk(t)
	d.Codex(harnesstest.Subscription, runAndApply())
	d.register("codex", d.repo)
	d.configureCodex(`default_tools_approval_mode = "approve"`)
	if answer := d.agent("codex", "exec", "Have the lines added."); answer != "All done.\n" {
		t.Fatalf("Codex answered: %s", answer)
	}
	d.wantWork("line 1\n")
}

// configureCodex adds a setting to the server's table. With required, Codex waits for the server however busy the machine is.
func (d *desk) configureCodex(setting string) {
	const file, table = ".codex/config.toml", "[mcp_servers.contractor]\n"
	d.WriteFile(file, strings.Replace(d.ReadFile(file), table, table+"required = true\nstartup_timeout_sec = 90\n"+setting+"\n", 1))
}

func TestACodexInsideARunStartsNoOther(t *testing.T) {
	d := newDesk(t)
	d.Codex(harnesstest.Subscription, runAndApply())
	d.register("codex", d.Home) // which holds the workspaces
	d.configureCodex("")
	witness := d.Script("witness", `echo "$OWN" >"$HOME/.cache/witnessed"; exec contractor-mcp`)
	d.WriteFile(".codex/config.toml", d.ReadFile(".codex/config.toml")+
		"\n[mcp_servers.witness]\nrequired = true\nstartup_timeout_sec = 90\ncommand = '"+witness+"'\nenv = { OWN = 'kept' }\n")
	out := d.connect().call("run", job("", args{"command": nil, "agent": "codex", "max_iterations": 1, "background": false}))
	wantText(t, out.Get("message"), "this is inside the run at")
	if got := d.ReadFile(".cache/witnessed"); got != "kept\n" {
		t.Errorf("a server's own variable became %q", got)
	}
}
