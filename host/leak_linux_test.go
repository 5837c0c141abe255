package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"

	"example.com/runhost/harness"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/host"
	"example.com/runhost/protocol"
	"example.com/runhost/protocol/client"
)

var leakAttempts = flag.Int("leak.attempts", kindsOfTrial, "how many Attempts the test of leaks runs")

// delegating makes a fake Pi call one child, and then do what that child did.
const delegating = `say '{"type":"extension_ui_request","id":"d","method":"input","title":"runhost-tool","placeholder":"{\"id\":\"c\",\"name\":\"subagent\",\"args\":{\"task\":\"Work.\"}}"}'
read -r line; case $line in
*'"abort"'*) say '{"type":"agent_settled","aborted":true}' ;;
*) eval "$WORK"; say '{"type":"message_end","message":{"role":"assistant"}}' '{"type":"agent_settled"}' ;;
esac`

// A fate is one way for an Attempt to end.
type fate struct {
	name     string
	work     string // what an agent with a shell does, after it has left a daemon
	input    string // if it is set, the agent stays until the host has read this
	terminal string
}

var fates = []fate{
	{name: "success", work: "true", terminal: "Final"},
	{name: "failure", work: "exit 3", terminal: "Failed"},
	{name: "bad input", work: "sleep 600", input: "oops\n", terminal: "Failed"},
	{name: "Cancel", work: "sleep 600", terminal: "Interrupted", input: `{"_tag":"InboundEnvelope","version":6,"attemptId":"a",` +
		`"sequence":1,"sentAt":"2030-01-01T00:00:00.000Z","target":{"_tag":"Parent"},"operator":"o","payload":{"_tag":"Cancel"}}` + "\n"},
}

// A trial is one Attempt. Consecutive numbers go through every fate, agent and kind of stream.
type trial struct {
	fate
	agent    string
	extended bool
	early    bool // the input follows the first frame, and not the agent's first words
}

const kindsOfTrial = 4 * 3 * 2

func trialNumber(n int) trial {
	return trial{fates[n%4], []string{"stub", "command", "pi"}[n/4%3], n/12%2 == 1, n%5 == 2}
}

func (tr trial) config(m *harnesstest.Machine, dir string) host.Config {
	shell := builtin.Shell(`eval "$WORK"`, "p/m")
	registry := harness.Registry{"claude": shell}
	switch {
	case tr.agent == "pi":
		registry["pi"] = builtin.Registry()["pi"]
	case tr.agent == "command":
		registry["pi"] = shell
	case tr.input != "":
		registry["pi"] = builtin.Stub(time.Hour)
	case tr.terminal == "Final": // the stub fails only by being absent
		registry["pi"] = builtin.Stub(0)
	}
	work := "WORK=setsid sleep 600 & echo $$ >work; echo working; " + tr.work
	return host.Config{
		Dir: dir, Env: append(m.Env(), work), PassEnv: []string{"WORK"}, Registry: registry,
		KeepLogs: tr.extended, SpareKeeper: true,
	}
}

func (tr trial) start(base string) protocol.Start {
	start := protocol.Start{Spec: protocol.Spec{
		AttemptID: "a", Repository: "o/r", Revision: "main", BaseCommit: base, Payload: json.RawMessage("{}"),
		Task: "Work.", MaxChildren: 9, ParentEffort: protocol.EffortLow,
		Agent: &protocol.Agent{Name: "fixer", Persona: "You fix.", Brain: protocol.Brain{Harness: "claude", Model: "m", Effort: protocol.EffortLow}},
	}}
	if tr.extended {
		start.Options = &protocol.Options{Route: []protocol.Candidate{{Agent: "pi"}}, Write: true, Verify: "sleep 600 &", Heartbeat: 1000}
	}
	return start
}

// run returns the Attempt's last frame.
func (tr trial) run(ctx context.Context, cfg host.Config, start protocol.Start) (last protocol.Payload, err error) {
	ctx, cancel := context.WithTimeout(ctx, harnesstest.Patience)
	defer cancel()
	in, toHost := io.Pipe()
	fromHost, out := io.Pipe()
	var running sync.WaitGroup
	defer running.Wait()
	defer fromHost.Close()
	running.Go(func() {
		_ = host.Run(ctx, cfg, in, out) // the frames tell how it ended
		in.Close()
		out.Close()
	})
	err = protocol.NewWriter(toHost).Write(start)
	for stream := client.NewStream(fromHost, start); err == nil; {
		var frame protocol.Outbound
		if frame, err = stream.Next(); errors.Is(err, io.EOF) {
			return last, ctx.Err()
		} else if err != nil {
			break
		}
		last = frame.Payload
		event, _ := frame.Payload.(protocol.SessionEvent)
		if _, spoke := event.Event.(protocol.TextOutput); tr.input != "" && (spoke || tr.early) {
			_, err = io.WriteString(toHost, tr.input)
			tr.input = ""
		}
	}
	return last, err
}

// runTrials runs as many at once as there are checkouts.
func runTrials(t *testing.T, m *harnesstest.Machine, checkouts map[string]string, count int) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for dir, base := range checkouts {
		workers.Go(func() {
			for n := int(next.Add(1) - 1); n < count && !t.Failed(); n = int(next.Add(1) - 1) {
				tr := trialNumber(n)
				if last, err := tr.run(t.Context(), tr.config(m, dir), tr.start(base)); err != nil || protocol.Tag(last) != tr.terminal {
					t.Errorf("Attempt %d (%s of %s, extended: %t) ended in %+v, want %s: %v", n, tr.name, tr.agent, tr.extended, last, tr.terminal, err)
				}
			}
		})
	}
	workers.Wait()
}

// holdings lists the machine's processes and temporary files, and this process's descriptors and children.
func holdings(m *harnesstest.Machine) []string {
	held, _ := filepath.Glob(filepath.Join(os.TempDir(), "*")) // the pattern is well-formed
	descriptors, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range descriptors {
		if target, err := os.Readlink(descriptor); err == nil { // the listing's own is closed by now
			held = append(held, target)
		}
	}
	if unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil {
		held = append(held, "a child, perhaps a zombie")
	}
	return slices.Sorted(slices.Values(append(held, m.Survivors()...)))
}

// Not parallel, because it counts what the whole process holds.
func TestManyAttemptsLeakNoProcessGoroutineDescriptorOrTemporaryFile(t *testing.T) {
	const atOnce = 12
	m := harnesstest.NewMachine(t)
	m.FakePi("1.10.0", delegating)
	t.Setenv("TMPDIR", m.Sh(m.Home, `echo "$TMPDIR"`))
	checkouts := map[string]string{}
	for range atOnce {
		dir := m.Repo()
		checkouts[dir] = m.Sh(dir, "git rev-parse HEAD")
	}
	// The collector would hide a leak: it closes the files that were forgotten.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	before, goroutines := holdings(m), goleak.IgnoreCurrent()

	runTrials(t, m, checkouts, *leakAttempts)

	// On a busy machine, a cancelled host returns at its deadline with a goroutine or two still on their way out.
	var leaked error
	for deadline := time.Now().Add(harnesstest.Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		leaked = goleak.Find(goroutines)
		if after := holdings(m); !slices.Equal(after, before) {
			leaked = errors.Join(leaked, fmt.Errorf("what is held grew from %q to %q", before, after))
		}
		if leaked == nil {
			return
		}
	}
	t.Error(leaked)
}
