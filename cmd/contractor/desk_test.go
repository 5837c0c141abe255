//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

// A desk is a user's machine and folder, for tests that need hold of contractor's process.
type desk struct {
	*harnesstest.Machine
	t       testing.TB
	program string
	folder  string
}

func newDesk(t testing.TB) *desk {
	m, program := newMachine(t)
	return &desk{Machine: m, t: t, program: program, folder: m.Repo()}
}

func (d *desk) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(harnesstest.Context(d.t), d.program, args...)
	cmd.Dir, cmd.Env = d.folder, d.Env()
	return cmd
}

// do calls a command that must succeed, and returns its standard output.
func (d *desk) do(args ...string) string {
	d.t.Helper()
	stdout, _ := d.exits(0, args...)
	return stdout
}

// exits calls a command that must end with the given status.
func (d *desk) exits(want int, args ...string) (stdout, stderr string) {
	d.t.Helper()
	var out, errs strings.Builder
	if status := call(d.t, d.folder, d.Env(), &out, &errs, args...); status != want {
		d.t.Fatalf("contractor %q exits with %d, want %d\n%s%s", args, status, want, &out, &errs)
	}
	return out.String(), errs.String()
}

// state is do for a command that prints state.json.
func (d *desk) state(args ...string) (state journal.State) {
	d.t.Helper()
	d.decode(&state, args...)
	return state
}

// decode is do for a command that prints JSON.
func (d *desk) decode(value any, args ...string) {
	d.t.Helper()
	check(d.t, json.Unmarshal([]byte(d.do(append(args, "--json")...)), value))
}

// latest returns the latest run, or nil before there is one.
func (d *desk) latest() *runs.Run {
	run, _ := runs.Store{Dir: d.folder}.Find("")
	return run
}

// await waits until the latest run's state satisfies done.
func (d *desk) await(what string, done func(journal.State) bool) {
	d.t.Helper()
	harnesstest.Eventually(d.t, what, func() bool {
		run := d.latest()
		if run == nil {
			return false
		}
		state, err := run.State()
		check(d.t, err)
		return done(state)
	})
}

func (d *desk) awaitNoSurvivors() {
	d.t.Helper()
	for deadline := time.Now().Add(harnesstest.Patience / 3); len(d.Survivors()) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("processes survived: %q", d.Survivors())
		}
	}
}

// A process is contractor at work beside the test.
type process struct {
	cmd    *exec.Cmd
	output bytes.Buffer
	exited chan struct{}
}

func (d *desk) start(cmd *exec.Cmd) *process {
	d.t.Helper()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &p.output, &p.output
	}
	check(d.t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState tells
	}()
	d.t.Cleanup(func() { p.kill() })
	return p
}

// kill sends SIGKILL to the process alone, and reports whether that is what ended it.
func (p *process) kill() bool {
	_ = p.cmd.Process.Kill()
	<-p.exited
	return p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

func (p *process) exitStatus() int {
	<-p.exited // the command's context bounds it
	return p.cmd.ProcessState.ExitCode()
}

// readLines decodes the whole lines of one of a run's files.
func readLines[T any](t testing.TB, path string) (values []T) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		var value T
		check(t, json.Unmarshal(line, &value))
		values = append(values, value)
	}
	return values
}

func ledgerTotal(t testing.TB, runDir string) protocol.Spend {
	t.Helper()
	return protocol.Spend{}.Plus(readLines[protocol.LedgerLine](t, filepath.Join(runDir, runs.LedgerFile))...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func readState(t testing.TB, run *runs.Run) (state journal.State) {
	t.Helper()
	data, err := os.ReadFile(run.Path(runs.StateFile))
	check(t, err)
	check(t, json.Unmarshal(data, &state))
	return state
}
