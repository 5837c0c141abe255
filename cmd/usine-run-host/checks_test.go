//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runhost/protocol"
)

func TestAFailedSetupEndsTheAttemptBeforeAnySpending(t *testing.T) {
	w := newWorker(t)
	start := extendedStart(&protocol.Budget{USD: protocol.Dollar}, "script")
	start.Options.Setup = "echo no such package >&2; exit 4"
	failed := end[protocol.Failed](w.start(start, w.script("touch ran")...), 0)
	wantContains(t, failed.Failure.String(), "setup", "exit status 4", "no such package")
	wantEqual(t, "spend and files", []any{failed.Effort.Spend, w.git("status --porcelain")}, []any{protocol.Spend{}, ""})
}

func verdictsOf(a *runningHost) (passed []bool) {
	for _, verdict := range all[protocol.VerifyFinished](a) {
		passed = append(passed, verdict.Passed)
	}
	return passed
}

func TestEachCycleIsVerifiedAndWhatTheCheckWroteIsUndone(t *testing.T) {
	w := newWorker(t)
	state := w.Dir()
	start := extendedStart(&protocol.Budget{USD: protocol.Dollar, MaxCycles: 3}, "script")
	start.Options.Setup = "echo cache > .gitignore"
	start.Options.Verify = `touch cache junk; echo x >> README.md; test "$(cat count)" = x || { echo "count is wrong"; exit 1; }`
	a := w.start(start, append(w.script("printf x >> count"), "--state-dir", state)...)
	effort := end[protocol.Final](a, 0).Result.Effort

	wantEqual(t, "verdicts", verdictsOf(a), []bool{false, true, false, false})
	wantEqual(t, "checkpoints", []int{effort.Green.Cycle, effort.Last.Cycle}, []int{1, 3})
	wantEqual(t, "the checkout", w.git("status --porcelain --ignored -- . ':!.contractor'"), "?? .gitignore\n?? count\n!! cache")
	for cycle, failing := range map[string]bool{"1": true, "2": false, "3": true} {
		prompt, _ := os.ReadFile(filepath.Join(state, "cycles", cycle, "prompt.md"))
		wantEqual(t, "the failure in prompt "+cycle, strings.Contains(string(prompt), "count is wrong\n```"), failing)
	}
}

func TestACycleCutOffAtTheHardLimitIsVerifiedAndACheckHasATimeLimit(t *testing.T) {
	w := newWorker(t)
	start := extendedStart(&protocol.Budget{USD: protocol.Dollar}, "script")
	start.Options.Verify, start.Options.VerifyTimeout = "sleep 600", 50
	a := w.start(start, w.script(`touch work; echo 'CONTRACTOR_USAGE {"total_cost_usd":2}' >&2; sleep 600`)...)
	wantEqual(t, "status", end[protocol.Final](a, 0).Result.Effort.Status, protocol.StatusOverage)
	verdict := all[protocol.VerifyFinished](a)[1]
	wantEqual(t, "verdict", []any{verdict.Checkpoint.Cycle, verdict.Passed}, []any{1, false})
	wantContains(t, verdict.Output, "time limit")
}

func TestACommandIsToldEachCyclesShareOfTheBudget(t *testing.T) {
	w := newWorker(t)
	script := `echo "$CONTRACTOR_ITERATION_BUDGET_HINT" >> hints; echo 'CONTRACTOR_USAGE {"total_cost_usd":0.45}'`
	end[protocol.Final](w.start(extendedStart(&protocol.Budget{USD: protocol.Dollar}, "script"), w.script("test -s \"$CONTRACTOR_LIVE_BUDGET_FILE\" && "+script)...), 0)
	wantEqual(t, "hints", w.Sh(w.checkout, "cat hints"), "0.25\n0.25\n0.1")
}

func TestOnlyACommandWithoutMemoryIsRemindedOfItsAnswers(t *testing.T) {
	for suffix, reminded := range map[string]bool{"": true, "# {run}": false} {
		t.Run(suffix, func(t *testing.T) {
			w := newWorker(t)
			start := extendedStart(&protocol.Budget{USD: protocol.Dollar, MaxCycles: 2}, "script")
			end[protocol.Final](w.start(start, w.script("cat > prompt; echo Found the cause. "+suffix)...), 0)
			wantEqual(t, "reminded", strings.Contains(w.Sh(w.checkout, "cat prompt"), "Found the cause."), reminded)
		})
	}
}

func TestTheTreeThatAnAttemptBeginsWithIsNoProgress(t *testing.T) {
	w := newWorker(t)
	flags := append(w.script("rm flip || touch flip"), "--state-dir", w.Dir())
	start := extendedStart(&protocol.Budget{USD: protocol.Dollar, MaxIdleCycles: 1}, "script")
	start.Options.Setup = "echo s > gen"
	effort := end[protocol.Final](w.start(start, flags...), 0).Result.Effort
	wantEqual(t, "the ending after setup", []any{effort.Status, effort.Cycles}, []any{protocol.StatusNoProgress, 2})

	w.git("mv README.md EDITED.md")
	start.Options.Resume = &protocol.Resume{Base: effort.Base, SetupDone: true, Cycles: 2}
	effort = end[protocol.Final](w.start(start, flags...), 0).Result.Effort
	wantEqual(t, "the ending after an edit", []any{effort.Status, effort.Cycles}, []any{protocol.StatusNoProgress, 4})
}
