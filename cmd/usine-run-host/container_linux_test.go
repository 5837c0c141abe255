package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

// startThrough starts an Attempt of a script, on a host that the given command runs.
func (w *worker) startThrough(command []string, start protocol.Start, script string) *runningHost {
	w.t.Helper()
	host := w.client(w.script(script)...)
	host.Argv = slices.Concat(command, host.Argv)
	running, err := host.Start(harnesstest.Context(w.t), start)
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(running.Close)
	return &runningHost{Attempt: running, w: w}
}

var kernelRefusal = regexp.MustCompile("Operation not permitted|Permission denied|No space left on device")

// inPIDNamespace returns a command that runs another as PID 1, or skips the test. In CI only the kernel's refusal is an excuse.
func inPIDNamespace(t *testing.T) []string {
	t.Helper()
	unshare := exec.Command("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
	if os.Geteuid() != 0 {
		unshare.Args = append(unshare.Args, "--map-root-user")
	}
	command := append([]string{unshare.Path}, unshare.Args[1:]...)
	unshare.Args, unshare.Env = append(unshare.Args, "true"), []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C"}
	if out, err := unshare.CombinedOutput(); err != nil {
		if os.Getenv("CI") != "" && !kernelRefusal.Match(out) {
			t.Fatalf("the kernel did not refuse a PID namespace, so this test must run: %s%v", out, err)
		}
		t.Skipf("this user cannot make a PID namespace: %s%v", out, err)
	}
	return command
}

// The end of PID 1 ends its whole namespace, so the check looks for what is left while the host still runs.
func TestAsPID1TheHostLeavesNeitherOrphanNorZombie(t *testing.T) {
	w := newWorker(t)
	start := extendedStart(&protocol.Budget{USD: protocol.Dollar, MaxCycles: 2}, "script")
	start.Options.Verify = "! grep -x sleep /proc/[0-9]*/comm && ! grep -s '^State:.Z' /proc/[0-9]*/status"
	start.Options.Sandbox = protocol.SandboxOff // which would stop the signal
	// In its first cycle the agent kills its keeper, and its processes fall to the host.
	a := w.startThrough(inPIDNamespace(t), start, "cat >/dev/null; "+litter+
		`test -e work || { touch work; kill -KILL $PPID; sleep 600; }; git add work; git commit -qm Work; cat /proc/1/comm`)
	result := until[protocol.Final](a).Result

	wantEqual(t, "PID 1", result.Message, "usine-run-host")
	wantEqual(t, "facts", result.Facts, protocol.Facts{protocol.Commit{SHA: w.git("rev-parse HEAD"), Summary: "Work"}})
	wantEqual(t, "verdicts", verdictsOf(a), []bool{true, true, true})
	wantEqual(t, "exit status", a.ExitCode(), 0)
}

// PID 1 gets only the signals that it handles.
func TestAsPID1TheHostStopsOnSIGTERM(t *testing.T) {
	w := newWorker(t)
	start := extendedStart(nil, "script")
	start.Options.Sandbox = protocol.SandboxOff // which would stop the signal
	a := w.startThrough(inPIDNamespace(t), start, litter+"kill -TERM 1; sleep 600")
	wantContains(t, until[protocol.Failed](a).Failure.String(), syscall.SIGTERM.String())
	wantEqual(t, "exit status", a.ExitCode(), exitSignal+int(syscall.SIGTERM))
}

// give changes the owner of all below dir, and of no link's target.
func (w *worker) give(dir string, user int) {
	w.t.Helper()
	wantEqual(w.t, "giving "+dir+" away", filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		return os.Lchown(path, user, user)
	}), nil)
}

// inForeignCheckout runs a test with the host as root and as a user, in a checkout of a third that has the given mode.
func inForeignCheckout(t *testing.T, mode string, test func(w *worker, start func(protocol.Start, string) *runningHost)) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	t.Parallel()
	for _, name := range []string{"usine-run-host", "unprivileged-host"} {
		t.Run(name, func(t *testing.T) {
			const owner = unprivileged + 1
			w := newWorker(t)
			w.checkout, w.host = w.Repo(), w.Fake(name)
			w.Sh(w.checkout, "git config core.sharedRepository all && chmod -R "+mode+" .")
			test(w, func(start protocol.Start, script string) *runningHost {
				flags := w.script(script)
				w.give(filepath.Dir(w.Home), unprivileged)
				w.give(w.checkout, owner)
				wantContains(t, w.git("status 2>&1 || true"), "safe.directory")
				return w.start(start, flags...)
			})
		})
	}
}

const trusting = "-c safe.directory='*' "

func TestInAnotherUsersCheckoutWorkIsCheckpointedVerifiedAndHarvested(t *testing.T) {
	inForeignCheckout(t, "a+rwX", func(w *worker, launch func(protocol.Start, string) *runningHost) {
		start := extendedStart(&protocol.Budget{USD: protocol.Dollar, MaxCycles: 2}, "script")
		start.Options.Verify = `echo junk >>README.md; touch junk; test "$(cat count)" = x`
		a := launch(start, "printf x >>count; git "+trusting+"add count; git "+trusting+"commit -qm Count")
		result := end[protocol.Final](a, 0).Result

		var facts protocol.Facts
		for sha := range strings.FieldsSeq(w.git(trusting + "rev-list --reverse -2 HEAD")) {
			facts = append(facts, protocol.Commit{SHA: sha, Summary: "Count"})
		}
		wantEqual(w.t, "facts", result.Facts, facts)
		wantEqual(w.t, "verdicts", verdictsOf(a), []bool{false, true, false})
		wantEqual(w.t, "the green checkpoint", w.git(trusting+"show "+result.Effort.Green.Tree+":count"), "x")
		wantEqual(w.t, "what the check left", w.git(trusting+"status --porcelain"), "")
	})
}

func TestAnotherUsersCheckoutCanBeReadWithoutLeaveToWrite(t *testing.T) {
	inForeignCheckout(t, "a+rX,go-w", func(w *worker, launch func(protocol.Start, string) *runningHost) {
		start := extendedStart(nil, "script")
		start.Options.Write = false
		wantEqual(w.t, "answer", end[protocol.Final](launch(start, "cat README.md"), 0).Result.Message, "# Sample")
	})
}
