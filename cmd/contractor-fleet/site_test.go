//go:build unix

package main

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/runhost/cmd/contractor-fleet/internal/batch"
	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

// The agent "script" runs the agent.sh of the repository, with these at hand. $n counts the lines of
// work.txt, and so the cycles whose work is in the workspace. hold waits until the test opens a gate.
const agentPrelude = `cat >"$GATES/prompt"
n=$(($(cat work.txt 2>/dev/null | wc -l) + 1))
spend() { echo "CONTRACTOR_USAGE {\"cost_usd\":$1}"; }
work() { echo "cycle $n" >>work.txt; }
hold() {
	echo $$ >"$GATES/$1.new" && mv "$GATES/$1.new" "$GATES/$1.held"
	until [ -e "$GATES/$1.open" ]; do sleep 0.1; done
}
once() { mkdir "$GATES/$1.once" 2>/dev/null; }
. ./agent.sh
echo done`

// lessGC spends memory to save the processor, which is what these tests run short of.
const lessGC = "GOGC=400"

// A site is a user's machine, with a task queue, a store and a batch id of its own.
type site struct {
	*harnesstest.Machine
	t       testing.TB
	server  *server
	program string
	id      string
	store   string
	gates   string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return siteOn(t, commonServer(t))
}

func siteOn(t testing.TB, server *server) *site {
	m := harnesstest.NewMachine(t)
	return &site{Machine: m, t: t, server: server, program: m.Fake("contractor-fleet"), id: rand.Text(), store: "file://" + m.Dir(), gates: m.Dir()}
}

func (s *site) env(m *harnesstest.Machine) []string {
	return append(m.Env(), lessGC, "TEMPORAL_ADDRESS="+s.server.address(), "TEMPORAL_TASK_QUEUE="+s.id, store.Variable+"="+s.store)
}

// try runs a command to its end.
func (s *site) try(args ...string) (stdout, stderr string, status int) {
	s.t.Helper()
	var out, log bytes.Buffer
	cmd := exec.CommandContext(harnesstest.Context(s.t), s.program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.Home, s.env(s.Machine), &out, &log
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return out.String(), log.String(), cmd.ProcessState.ExitCode()
}

// want runs a command that must exit with status, and returns all that it printed.
func (s *site) want(status int, args ...string) string {
	s.t.Helper()
	stdout, stderr, got := s.try(args...)
	if got != status {
		s.t.Fatalf("%q exited with %d, want %d\n%s%s", args, got, status, stdout, stderr)
	}
	return stdout + stderr
}

// repo returns a repository in which the agent does what script says.
func (s *site) repo(script string) string {
	dir := s.Repo()
	must(s.t, os.WriteFile(filepath.Join(dir, "agent.sh"), []byte(script+"\n"), 0o600))
	s.Sh(dir, "echo deps/ >.gitignore && git add . && git commit -qm Agent")
	return dir
}

type line map[string]any

// submit starts the site's batch. By default a job has a dollar for the agent "script".
func (s *site) submit(jobs []line, flags ...string) string {
	s.t.Helper()
	var file bytes.Buffer
	for _, j := range jobs {
		must(s.t, json.NewEncoder(&file).Encode(j))
	}
	s.WriteFile("jobs.jsonl", file.String())
	return s.want(0, s.submission(flags...)...)
}

func (s *site) submission(flags ...string) []string {
	return append([]string{"submit", "jobs.jsonl", "--batch", s.id, "--task", "Mend the tide tables.", "--agent=script", "--budget=1", "--write"}, flags...)
}

// batch opens the site's batch in this process, which is quicker than starting one.
func (s *site) batch() (*batch.Batch, *store.Store) {
	s.t.Helper()
	files, err := store.Open(s.t.Context(), s.store)
	must(s.t, err)
	s.t.Cleanup(func() { files.Close() })
	b, err := batch.Fleet{Client: s.server.client, Store: files}.Open(harnesstest.Context(s.t), s.id)
	must(s.t, err)
	return b, files
}

// until reads the batch's status until done accepts it.
func (s *site) until(what string, done func(batch.Status) bool) batch.Status {
	s.t.Helper()
	ctx := harnesstest.Context(s.t)
	b, _ := s.batch()
	for pause := time.Tick(200 * time.Millisecond); ; <-pause {
		status, err := b.Status(ctx)
		if err == nil && done(status) {
			return status
		}
		if ctx.Err() != nil {
			s.t.Fatalf("waited in vain for %s: %v\n%+v", what, err, status)
		}
	}
}

func (s *site) end() batch.Status {
	s.t.Helper()
	ctx := harnesstest.Context(s.t)
	_ = s.server.client.GetWorkflow(ctx, flow.BatchID(s.id), "").Get(ctx, nil) // cheaper than polling, which tells what went wrong
	return s.until("the batch to end", batch.Status.Ended)
}

// held waits until an agent is at a gate, and returns its process.
func (s *site) held(gate string) (pid int) {
	s.t.Helper()
	harnesstest.Eventually(s.t, "an agent at the gate "+gate, func() bool {
		text, _ := os.ReadFile(filepath.Join(s.gates, gate+".held"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	return pid
}

func (s *site) open(gate string) {
	must(s.t, os.WriteFile(filepath.Join(s.gates, gate+".open"), nil, 0o600))
}

// heard waits until the first job's heartbeat shows an amount, and the store has its finished cycles.
// The open cycle must have spent part of the amount, or an older heartbeat, with a cycle less, could show it too.
func (s *site) heard(spent protocol.Money) {
	s.t.Helper()
	p := s.until("a heartbeat with "+spent.String(), func(b batch.Status) bool { return b.Jobs[0].SpentUSD == spent }).Jobs[0].Progress
	b, files := s.batch()
	harnesstest.Eventually(s.t, "the checkpoint", func() bool {
		checkpoint, _ := files.Attempt(b.Batch, p.Name, p.Attempt).Checkpoint(s.t.Context())
		return p.Cycles == 0 || strings.HasPrefix(checkpoint.Bundle, fmt.Sprintf("cycle-%d-", p.Cycles))
	})
}

// patched fetches the batch, applies a job's patch to a clone of its commit, and returns that folder.
func (s *site) patched(row batch.Row, patch string) string {
	s.t.Helper()
	if _, err := os.Stat(filepath.Join(s.Home, "out", row.Name)); err != nil {
		s.want(0, "fetch", s.id, "--out", "out")
	}
	dir := s.Dir()
	s.Sh(dir, fmt.Sprintf("git clone -q %s . && git checkout -q %s && git apply %s",
		harnesstest.Quote(row.Repo), row.Commit, harnesstest.Quote(filepath.Join(s.Home, "out", row.Name, patch))))
	return dir
}

// wantWork checks that a job's patch gives work.txt these lines.
func (s *site) wantWork(row batch.Row, lines ...string) {
	s.t.Helper()
	if got, want := s.Sh(s.patched(row, "changes.patch"), "cat work.txt"), strings.Join(lines, "\n"); got != want {
		s.t.Errorf("the patch of job %s gives work.txt %q, want %q", row.Name, got, want)
	}
}

// A node is a worker's process, on a machine of its own.
type node struct {
	*harnesstest.Machine
	t      testing.TB
	cmd    *exec.Cmd
	exited chan struct{}
}

func (s *site) worker(flags ...string) *node {
	return s.workerOn(harnesstest.NewMachine(s.t), flags...)
}

func (s *site) workerOn(m *harnesstest.Machine, flags ...string) *node {
	rows, err := json.Marshal([]line{{"id": "script", "config": line{
		"command": "sh", "args": []string{"-c", agentPrelude}, "env": line{"GATES": s.gates},
	}}})
	must(s.t, err)
	if strings.HasPrefix(s.store, "s3:") {
		withS3(m)
	}
	log, err := os.Create(m.WriteFile("log", ""))
	must(s.t, err)
	defer log.Close()
	n := &node{Machine: m, t: s.t, exited: make(chan struct{})}
	n.cmd = exec.Command(s.program, append([]string{"worker", "--executors", m.WriteFile("executors.yml", string(rows))}, flags...)...)
	n.cmd.Dir, n.cmd.Env, n.cmd.Stderr = m.Home, s.env(m), log
	must(s.t, n.cmd.Start())
	go func() {
		defer close(n.exited)
		_ = n.cmd.Wait()
	}()
	s.t.Cleanup(func() {
		n.kill()
		if log := m.ReadFile("log"); s.t.Failed() || strings.Contains(log, "DATA RACE") {
			s.t.Errorf("a worker's log:\n%s", log)
		}
	})
	return n
}

func (n *node) signal(signal syscall.Signal) { must(n.t, n.cmd.Process.Signal(signal)) }

func (n *node) kill() {
	_ = n.cmd.Process.Kill() // it may have exited
	<-n.exited
}

func (n *node) awaitLog(text string) {
	n.t.Helper()
	harnesstest.Eventually(n.t, "a worker to log "+text, func() bool { return strings.Contains(n.ReadFile("log"), text) })
}

func (n *node) wantCleanExit() {
	n.t.Helper()
	harnesstest.Receive(n.t, "the worker to exit", n.exited)
	if status := n.cmd.ProcessState.ExitCode(); status != 0 {
		n.t.Errorf("the worker exited with %d, want 0", status)
	}
	if left, _ := os.ReadDir(filepath.Join(n.Home, ".contractor", "fleet", "work")); len(left) > 0 {
		n.t.Errorf("the worker left %v behind", left)
	}
	n.WantNoSurvivors()
}

func awaitDeath(t testing.TB, pid int) {
	t.Helper()
	harnesstest.Eventually(t, "the agent to end", func() bool { return syscall.Kill(pid, 0) != nil })
}

// outcome is what most tests ask of a job.
type outcome struct {
	status         protocol.Status
	cents          int
	cycles, winner int
}

func wantOutcome(t testing.TB, row batch.Row, want outcome) {
	t.Helper()
	if got := (outcome{row.Status, int(row.SpentUSD / protocol.Cent), row.Cycles, row.Winner}); got != want {
		t.Errorf("job %s: got %+v (%s), want %+v", row.Name, got, row.Message, want)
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
