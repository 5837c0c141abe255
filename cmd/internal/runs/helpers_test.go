//go:build unix

package runs

import (
	"testing"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

func TestMain(m *testing.M) {
	Main()
	m.Run()
}

// project is a repository on a test machine.
type project struct {
	Store
	t testing.TB
	m *harnesstest.Machine
}

func newProject(t testing.TB) project {
	m := harnesstest.NewMachine(t)
	m.Setenv("GORACE", "atexit_sleep_ms=0")
	return project{Store{Dir: m.Repo(), Env: m.Env()}, t, m}
}

// launch describes a run of a shell command that costs a dollar a cycle.
func (p project) launch(command string, cycles int) config.Launch {
	return config.Launch{
		Dir: p.Dir, Task: "Work.", ShellAgents: map[string]config.ShellAgent{"generic": {Command: command}},
		Options: protocol.Options{
			Route: []protocol.Candidate{{Agent: "generic"}}, Write: true,
			Budget: &protocol.Budget{USD: protocol.Money(cycles) * protocol.Dollar, FallbackCost: new(protocol.Dollar)},
		},
	}
}

func (p project) create(command string, cycles int) *Lease {
	p.t.Helper()
	lease, err := p.Create(p.t.Context(), p.launch(command, cycles), "")
	must(p.t, err)
	return lease
}

// finish makes a run and supervises it to its end.
func (p project) finish(command string, cycles int) (*Run, journal.State) {
	p.t.Helper()
	lease := p.create(command, cycles)
	state, err := lease.Supervise(harnesstest.Context(p.t), Observer{})
	must(p.t, err)
	return lease.Run, state
}

// held starts a run in the background, and returns once its agent waits at the gate.
func (p project) held() (*Run, *harnesstest.Gate) {
	p.t.Helper()
	gate := p.m.Gate()
	lease := p.create("echo work >file; "+gate.Command, 1)
	_, err := lease.Detach()
	must(p.t, err)
	gate.AwaitStart()
	return lease.Run, gate
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
