//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runhost/harness/harnesstest"
)

func TestThePythonOrchestratorOfTheDocsSpendsABudget(t *testing.T) {
	// A version manager's shim needs this machine's environment, so ask for the interpreter behind it.
	python, err := exec.Command("python3", "-c", "import sys; assert sys.version_info >= (3, 10); print(sys.executable, end='')").Output()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("Python 3.10 or later is not on PATH")
	}
	w := newWorker(t)
	w.Link("python3", string(python))
	program, _ := filepath.Abs("../../docs/orchestrator.py")
	flags := w.script(`echo x >> log && git add -A && git commit -qm more && echo 'CONTRACTOR_USAGE {"total_cost_usd":0.5}' && echo Done.`)
	output := w.Sh(w.checkout, "python3 "+harnesstest.Quote(program)+" script 1 'Add a line.' "+strings.Join(flags, " "))
	wantContains(t, output, "guidance accepted: next-turn", "cycle 2, $1.00 so far: 'Done.'", "completed, with 2 commit(s)")
}

func TestTheGoOrchestratorOfTheReadmeRunsAnAttempt(t *testing.T) {
	w := newWorker(t)
	example := filepath.Join(w.Bin, "example")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", example, "../../protocol/client/example").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	wantContains(t, w.Sh(w.Home, "example"), `"Started"`, `"InterventionApplied"`, `"message":"Completed: Correct the rounding."`)
}
