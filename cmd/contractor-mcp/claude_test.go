//go:build unix

package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"example.com/runhost/harness/harnesstest"
)

func TestClaudeCodeRunsAndAppliesThroughTheServer(t *testing.T) {
	d := newDesk(t)
	runID := regexp.MustCompile(`\d{8}-\d{6}-\w{7}`)
	var step int
	d.Claude(harnesstest.Subscription, func(r harnesstest.ModelRequest) harnesstest.Reply {
		id := runID.FindString(r.Text)
		steps := []struct {
			after, tool string // what the result before must hold, and what to call next
			arguments   args
		}{
			{"", "ToolSearch", args{"query": "contractor", "max_results": 20}}, // Claude Code loads a server's tools on demand
			{"", "contractor_run", job("worker", nil)},
			{"liveBudgetPath", "contractor_status", args{"run_id": id, "wait_seconds": 50}},
			{"The budget is spent", "contractor_report", args{"run_id": id}},
			{"Changed files", "contractor_apply", args{"run_id": id}},
			{"applied", "", nil},
		}
		now := steps[min(step, len(steps)-1)]
		step++
		switch {
		case !strings.Contains(r.Latest, now.after) || now.tool != "" && !r.Offers(now.tool):
			return harnesstest.Reply{Text: "Cannot call " + now.tool + " after: " + r.Latest}
		case now.tool == "":
			return harnesstest.Reply{Text: "All done."}
		}
		return harnesstest.Reply{Calls: []harnesstest.Call{{Name: now.tool, Arguments: now.arguments}}}
	})
	claude := func(arguments ...string) string {
		t.Helper()
		cmd := exec.CommandContext(harnesstest.Context(t), harnesstest.Program(t, "claude"), arguments...)
		cmd.Dir, cmd.Env = d.repo, d.Env()
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("claude %q: %v\n%s", arguments, err, out)
		}
		return string(out)
	}

	claude("mcp", "add", "contractor", "--", "contractor-mcp", "--max-budget", "20", "--max-runs", "2", "--root", d.repo)
	if answer := claude("-p", "Have the lines added.", "--allowedTools", "mcp__contractor"); answer != "All done.\n" {
		t.Fatalf("Claude answered: %s", answer)
	}
	d.wantWork("line 1\n")
}
