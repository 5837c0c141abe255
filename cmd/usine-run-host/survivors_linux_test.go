package main

import (
	"os"
	"os/exec"
	"syscall"
	"testing"

	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

// litter leaves a daemon in a session of its own, and a child that is deaf to TERM.
const litter = `setsid sleep 600 >/dev/null 2>&1 & (trap '' TERM; exec sleep 600) >/dev/null 2>&1 & `

func TestNoProcessSurvivesAnyEnding(t *testing.T) {
	bySignal := func(signal syscall.Signal) func(*runningHost, *harnesstest.Gate) {
		return func(a *runningHost, _ *harnesstest.Gate) {
			wantEqual(a.w.t, "signal", a.Process().Signal(signal), nil)
			wantContains(a.w.t, end[protocol.Failed](a, 128+int(signal)).Failure.(protocol.InfraFailure).Message, signal.String())
		}
	}
	for name, finish := range map[string]func(*runningHost, *harnesstest.Gate){
		"normal end": func(a *runningHost, gate *harnesstest.Gate) {
			gate.Release()
			end[protocol.Final](a, 0)
		},
		"Cancel": func(a *runningHost, _ *harnesstest.Gate) {
			a.send("", protocol.Cancel, "")
			end[protocol.Interrupted](a, 0)
		},
		"SIGTERM": bySignal(syscall.SIGTERM),
		"SIGINT":  bySignal(syscall.SIGINT),
		"SIGHUP":  bySignal(syscall.SIGHUP),
		"SIGKILL": func(a *runningHost, _ *harnesstest.Gate) {
			wantEqual(a.w.t, "signal", a.Process().Kill(), nil)
			harnesstest.Eventually(a.w.t, "the end of the tree", func() bool { return len(a.w.Survivors()) == 0 })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorker(t)
			gate := w.Gate()
			a := w.start(extendedStart(nil, "script"), w.script(litter+gate.Command)...)
			gate.AwaitStart()
			if alive := w.Survivors(); len(alive) < 4 {
				t.Fatalf("the test sees too few processes to prove anything: %v", alive)
			}
			finish(a, gate)
			w.WantNoSurvivors()
		})
	}
}

func TestAHostUnderNohupOutlivesAHangUp(t *testing.T) {
	w := newWorker(t)
	gate := w.Gate()
	a := w.startThrough([]string{"nohup"}, extendedStart(nil, "script"), gate.Command)
	gate.AwaitStart()
	wantEqual(t, "signal", a.Process().Signal(syscall.SIGHUP), nil)
	gate.Release()
	end[protocol.Final](a, 0)
}

func TestAClosedStdoutStopsEvenAQuietAgent(t *testing.T) {
	w := newWorker(t)
	gate := w.Gate()
	cmd := exec.CommandContext(harnesstest.Context(t), w.host, w.script(litter+gate.Command)...)
	cmd.Dir, cmd.Env = w.checkout, w.Env()
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	wantEqual(t, "start", cmd.Start(), nil)
	wantEqual(t, "Start", protocol.NewWriter(stdin).Write(extendedStart(nil, "script")), nil)
	gate.AwaitStart()
	stdout.Close()
	_ = cmd.Wait()
	wantEqual(t, "exit status", cmd.ProcessState.ExitCode(), 1)
	w.WantNoSurvivors()
}

func TestAnAgentThatDiesIsReportedWithItsStatusAndLastWords(t *testing.T) {
	w := newWorker(t)
	w.Script("pi", litter+`printf 'banner\n\377\n{"half'; echo 'out of memory' >&2; kill -9 $$`)
	failure := end[protocol.Failed](w.start(w.plainStart(piBrain)), 0).Failure.(protocol.InfraFailure)
	wantContains(t, failure.Message, "SIGKILL", "out of memory")
	if left, _ := os.ReadDir(w.Sh(w.checkout, `echo "$TMPDIR"`)); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func TestAHostThatIsToldToSuspendStillHoldsItsBudget(t *testing.T) {
	w := newWorker(t)
	gate := w.Gate()
	spend := `; echo 'CONTRACTOR_USAGE {"total_cost_usd":2}'; sleep 600`
	cmd := exec.CommandContext(harnesstest.Context(t), w.host, w.script(gate.Command+spend)...)
	cmd.Dir, cmd.Env = w.checkout, w.Env()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // as a shell's job: the kernel suspends no orphaned group
	stdin, _ := cmd.StdinPipe()
	wantEqual(t, "start", cmd.Start(), nil)
	wantEqual(t, "Start", protocol.NewWriter(stdin).Write(extendedStart(&protocol.Budget{USD: protocol.Dollar}, "script")), nil)
	gate.AwaitStart()
	wantEqual(t, "signal", cmd.Process.Signal(syscall.SIGTSTP), nil)
	gate.Release()
	wantEqual(t, "the host's end", cmd.Wait(), nil)
	w.WantNoSurvivors()
}
