//go:build unix

package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness/harnesstest"
)

func TestToolsDescribeThemselves(t *testing.T) {
	c := newDesk(t).connect()
	readers := []string{"status", "watch", "list", "report", "diff", "agents"}
	changers := []string{"stop", "apply", "steer", "pause", "continue", "resume"}
	all := slices.Concat(readers, changers, []string{"run", "prices", "validate"})
	if len(c.tools) != len(all) {
		t.Errorf("there are %d tools, want %d", len(c.tools), len(all))
	}
	manual, err := os.ReadFile("../../docs/mcp.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range all {
		tool := c.tools["contractor_"+name]
		if tool.Annotations.ReadOnlyHint != slices.Contains(readers, name) || tool.Description == "" {
			t.Errorf("%s is described as %+v", name, tool)
		}
		if !strings.Contains(string(manual), tool.Name) {
			t.Errorf("the manual does not name %s", tool.Name)
		}
	}
	for _, name := range changers {
		c.refuses(name, args{}, "run_id is required")
		c.refuses(name, args{"run_id": " "}, "run_id is required")
	}
	properties := c.tools["contractor_run"].InputSchema.(map[string]any)["properties"].(map[string]any)
	for _, o := range new(option.Request).Options() {
		if properties[string(o.Name)] == nil {
			t.Errorf("contractor_run lacks %s", o.Name)
		}
	}
}

func TestALaunchWithNoAgentReadyIsBlockedBeforeItReturns(t *testing.T) {
	c := newDesk(t).connect()
	out := c.call("run", job("", args{"command": nil, "verify": "sleep 600"}), "status", "blocked", "routeAttempts.#", 4)
	wantText(t, out, "No agent on the route can work")
	c.refuses("run", job("worker", args{"overage_percent": "1"}), "such as 1%")
}

func TestARunOutlivesItsServerAndCanBeApplied(t *testing.T) {
	d := newDesk(t)
	c := d.connect()
	started := c.call("run", job("gated", args{"budget": "$2"}), "status", "running", "spentUsd", 0, "budget.remainingUsd", 2)
	run := args{"run_id": started.Get("runId").String()}
	d.awaitGate()
	for _, field := range []string{"runDir", "workspace", "reportPath", "watchPath", "activityPath", "liveBudgetPath"} {
		if _, err := os.Stat(started.Get(field).String()); err != nil {
			t.Errorf("%s: %v", field, err)
		}
	}
	c.call("status", args{"wait_seconds": 1}, "live", true, "routeAttempts.0.outcome", "launched")
	c.refuses("apply", run, "choose a finished cycle with cycle")
	if err := c.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}

	d.release()
	c = d.connect()
	c.call("status", args{"wait_seconds": 80}, "status", "completed", "spentUsd", 2, "changedFiles", 1, "message", "Wrote line 2.")
	c.call("list", nil, "runs.#", 1, "runs.0.runId", run["run_id"])
	wantText(t, c.call("report", run).Get("text"), "work.txt")
	wantText(t, c.call("watch", run).Get("text"), "Cycle 2")
	wantText(t, c.call("diff", run, "files.0.path", "work.txt", "truncated", false).Get("text"), "+line 2")
	c.call("diff", args{"cycle": 1, "stat": true}, "files.0.added", 1, "text", "")
	c.call("apply", args{"run_id": run["run_id"], "check": true}, "outcome", "applied", "check", true)
	d.wantWork("")

	c.call("apply", args{"run_id": run["run_id"], "cycle": 1}, "outcome", "applied")
	d.wantWork("line 1\n")
	c.call("apply", run, "outcome", "applied")
	c.call("apply", run, "outcome", "already_applied")
	d.wantWork("line 1\nline 2\n")
	c.call("apply", args{"run_id": run["run_id"], "reverse": true}, "outcome", "reversed")
	d.wantWork("")

	d.Sh(d.repo, "echo mine >work.txt")
	c.refuses("apply", run, "work.txt")
	c.call("apply", args{"run_id": run["run_id"], "branch": "lines"}, "outcome", "branched")
	d.wantWork("mine\n")
}

func TestACancelledWaitLeavesTheRunFindable(t *testing.T) {
	d := newDesk(t)
	c := d.connect()
	arguments := job("gated", args{"background": false, "idempotency_key": "k"})
	params := &mcp.CallToolParams{Name: "contractor_run", Arguments: arguments}
	params.SetProgressToken("p")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		_, err := c.CallTool(ctx, params)
		ended <- err
	}()
	note := harnesstest.Receive(t, "progress", c.progress)
	cancel()
	if err := harnesstest.Receive(t, "the call's end", ended); err == nil {
		t.Fatal("the call did not wait")
	}
	id := c.call("list", nil, "runs.0.status", "running").Get("runs.0.runId").String()
	if note.ProgressToken != "p" || !strings.Contains(note.Message, id) {
		t.Errorf("the notification %+v does not name run %s", note, id)
	}

	d.release()
	c.call("run", arguments, "runId", id, "reused", true, "status", "completed")
	c.refuses("run", job("gated", args{"task": "Another.", "idempotency_key": "k"}), "use a new key")
	d.wantRuns(1)
}

func TestTheServerEndsDuringAWaitAndTheRunDoesNot(t *testing.T) {
	d := newDesk(t)
	d.connect().call("run", job("gated", nil))
	params := &mcp.CallToolParams{Name: "contractor_status", Arguments: args{"wait_seconds": 240}}
	params.SetProgressToken("p")
	c := d.connect()
	go c.CallTool(t.Context(), params) //nolint:errcheck // it is cut off
	harnesstest.Receive(t, "progress", c.progress)
	if err := c.process.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- c.Wait() }()
	_ = harnesstest.Receive(t, "the server's end", ended)
	d.connect().call("status", nil, "status", "running")
}

func TestARunCanBePausedSteeredStoppedAndResumed(t *testing.T) {
	d := newDesk(t)
	c := d.connect()
	id := c.call("run", job("gated", args{"budget": 2})).Get("runId").String()
	run := args{"run_id": id}
	d.awaitGate()
	c.call("pause", run, "paused", true)
	c.call("status", run, "status", "paused")
	c.call("continue", run, "paused", false)
	c.refuses("steer", run, "message is required")
	c.refuses("steer", args{"run_id": id, "message": "Hello.", "session": "nobody"}, "rejected")
	c.call("steer", args{"run_id": id, "message": "Mind the tabs."}, "delivery", "next-turn")
	c.refuses("resume", run, "still live")
	c.call("stop", run, "status", "stopped")
	c.call("stop", run, "status", "stopped")
	c.refuses("pause", run, "contractor_resume")

	d.release()
	c.call("resume", args{"run_id": id, "background": false, "max_iterations": 1}, "status", "max_iterations_reached")
	if prompts := d.ReadFile("prompts"); !strings.Contains(prompts, "Mind the tabs.") {
		t.Errorf("the guidance is in no prompt:\n%s", prompts)
	}
	c.refuses("resume", run, "raise max_iterations")
	c.call("resume", args{"run_id": id, "background": false, "max_iterations": 0, "add_budget": 1}, "budget.targetUsd", 3, "budget.remainingUsd", 0)
}

func TestWorkAfterAnApplyIsOfferedAgain(t *testing.T) {
	c := newDesk(t).connect()
	run := args{"run_id": c.finish("worker", nil)}
	c.call("apply", run)
	c.call("status", run, "next", "Read contractor_report.")
	resumed := c.call("resume", args{"run_id": run["run_id"], "add_budget": 1, "background": false})
	wantText(t, resumed.Get("next"), "contractor_apply")
}

func TestARunUsesTheProjectsConfigAndEnvFiles(t *testing.T) {
	d := newDesk(t)
	folder := d.Dir()
	d.initConfig(folder)
	d.Sh(folder, `echo SHOP_TOKEN=made-up-secret >.env; echo Add lines. >task.md
echo '{"budget": 2, "defaultAgent": "mine", "envFiles": [".env"], "agents": {"mine": {"command": "echo $SHOP_TOKEN; worker"}}}' >.contractor/contractor.config.json`)
	c := d.connect()
	out := c.call("run", args{"cwd": folder, "task_file": "task.md", "write": true, "background": false, "verify": "! grep 2 work.txt"},
		"agent", "mine", "cycles", 2, "checkPassed", false, "message", "[masked]\nWrote line 2.")
	// The server remembers the folder. The patch ends at the cycle that passed.
	c.call("diff", args{"run_id": out.Get("runId").String()}, "files.0.added", 1)
	c.call("diff", args{"run_id": out.Get("runId").String(), "all": true}, "files.0.added", 2, "path", out.Get("runDir").String()+"/artifacts/all.patch")

	d.Sh(folder, "git init -q && git add -f .contractor/contractor.config.json")
	c.refuses("run", args{"cwd": folder, "task": "Add lines."}, "contractor trust")
}

func TestBadArgumentsSayHowToMendTheCall(t *testing.T) {
	d := newDesk(t)
	c := d.connect()
	for words, changes := range map[string]args{
		"give budget in dollars, such as 5, or token_budget": {"budget": nil},
		"budget and token_budget are both given":             {"token_budget": "5k"},
		`unknown argument "budgit"; this tool takes`:         {"budgit": 1},
		"budget: ":                 {"budget": -1},
		"write: ":                  {"write": []int{1}},
		"the task is empty":        {"task": " "},
		`did you mean "snapshot"`:  {"isolation": "snapshto"},
		"there is no folder":       {"cwd": "nowhere"},
		"is not a regular file":    {"task": nil, "task_file": "/dev/stdin"},
		"cannot be standard input": {"task": nil, "task_file": "-"},
	} {
		c.refuses("run", job("worker", changes), words)
	}
	c.call("run", job("worker", args{"dry_run": true}), "status", "dry_run", "isolation", "worktree", "checks.0.status", "passed")
	wantText(t, c.call("run", job("worker", args{"dry_run": true, "write": nil})).Get("notices"), "a command cannot be held to; write asks")
	d.wantRuns(0)

	id := c.finish("worker", nil)
	for _, path := range []string{"..", "../runs/" + id, id + "/.", filepath.Join(d.repo, ".contractor", "runs", id)} {
		c.refuses("report", args{"run_id": path}, "no such run")
	}
	c.refuses("diff", args{"cycle": 7}, "; cycle takes 1 to 1")
}

func TestLongRepliesComeInPages(t *testing.T) {
	d := newDesk(t)
	c := d.connect()
	c.finish(`i=0; while [ $i -lt 3000 ]; do i=$((i+1)); echo "línea número $i"; [ $i -le 60 ] && echo $i >f$i; done | tee long.txt; worker`, nil)
	var whole strings.Builder
	out := c.call("diff", nil, "truncated", true, "fileCount", 62, "files.#", 50)
	for ; ; out = c.call("diff", args{"offset": out.Get("nextOffset").Int()}) {
		if whole.WriteString(out.Get("text").String()); len(out.Get("text").String()) > pageSize {
			t.Fatalf("a page has %d bytes", len(out.Get("text").String()))
		}
		if !out.Get("truncated").Bool() {
			break
		}
	}
	if patch, err := os.ReadFile(out.Get("path").String()); err != nil || string(patch) != whole.String() {
		t.Errorf("the pages do not add up to the patch (%v)", err)
	}
	for _, tool := range []string{"status", "watch", "report", "list"} {
		if size := len(c.call(tool, nil).Raw); size > pageSize*5/4 {
			t.Errorf("the reply of %s has %d bytes", tool, size)
		}
	}
}

func TestLongListsAreCutToFitAReply(t *testing.T) {
	c := newDesk(t).connect("--env", strings.Join(unsetNames(1000), ","))
	id := c.finish(`d=$(printf %0200d 0); d=$d/$d/$d; mkdir -p $d; for i in $(seq 50); do echo $i >$d/$i; done; worker`, nil)
	for tool, arguments := range map[string]args{
		"diff":  {"stat": true},
		"apply": {"run_id": id, "check": true},
		"run":   job("worker", args{"dry_run": true, "env": unsetNames(1000)}),
	} {
		if size := len(c.call(tool, arguments).Raw); size > pageSize {
			t.Errorf("the reply of %s has %d bytes", tool, size)
		}
	}
	c.refuses("report", args{"offset": 1 << 30}, "past the end")
	c.refuses("diff", args{"offset": 1 << 30}, "past the end")
}

func unsetNames(n int) (names []string) {
	for i := range n {
		names = append(names, "UNSET_"+strconv.Itoa(i))
	}
	return names
}

func TestAgentsPricesAndValidate(t *testing.T) {
	d := newDesk(t)
	d.WriteFile("api/models", `{"data": [{"id": "acme/large-1", "pricing": {"prompt": "0.000002", "completion": "0.000008"}}]}`)
	openRouter := httptest.NewServer(http.FileServer(http.Dir(d.Home)))
	defer openRouter.Close()
	d.Setenv("CONTRACTOR_OPENROUTER_URL", openRouter.URL+"/api")
	c := d.connect()

	c.call("agents", nil, "agents.0.status", "blocked_missing_binary", "route", `["codex","claude","cursor","pi"]`)
	c.call("prices", args{"query": "acme"}, "refreshed", true, "models.0.output", 8)
	c.call("prices", nil, "refreshed", false, "models.#", pricesShown)
	out := c.call("validate", args{"agents": []string{"cursor", "generic"}, "real": true},
		"results.#.status", `["blocked_missing_binary","passed"]`, "results.1.run.wroteFile", true)
	if _, err := os.Stat(out.Get("markdownPath").String()); err != nil {
		t.Error(err)
	}
}
