//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/runhost/harness/harnesstest"
)

// cpuOf runs contractor in dir, and returns the CPU time of it and all its children.
func cpuOf(b *testing.B, m *harnesstest.Machine, dir string, args ...string) time.Duration {
	b.Helper()
	cmd := exec.Command(filepath.Join(m.Bin, "contractor"), args...)
	cmd.Dir, cmd.Env = dir, m.Env()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// BenchmarkEvents is a whole run whose agent, a stand-in for Cursor, does nothing but report tool calls.
// The fallback cost keeps the host from metering an estimate with each of them.
func BenchmarkEvents(b *testing.B) {
	const calls = 100_000
	var stream strings.Builder
	for n := range calls {
		fmt.Fprintf(&stream, `{"type":"tool_call","subtype":"started","call_id":"c%d","tool_call":{"shellToolCall":{"args":{"command":"go test ./..."}}}}
{"type":"tool_call","subtype":"completed","call_id":"c%[1]d","tool_call":{"shellToolCall":{"result":{"success":{"stdout":"ok"}}}}}
`, n)
	}
	m, _ := newMachine(b)
	recording := m.WriteFile("stream", stream.String()+`{"type":"result","result":"Done."}`+"\n")
	m.Script("agent", `[ "$1" = status ] && exec echo '{"isAuthenticated":true}'; exec cat `+harnesstest.Quote(recording))
	var cpu time.Duration
	for b.Loop() {
		cpu += cpuOf(b, m, m.Repo(), "run", "task", "--agent", "cursor", "--budget", "1", "--fallback-cost", "1")
	}
	b.ReportMetric(float64(cpu.Microseconds())/float64(2*calls*b.N), "cpu-µs/event")
}

// BenchmarkCycles shows whether a cycle costs more late in a long run.
func BenchmarkCycles(b *testing.B) {
	for _, cycles := range []int{50, 500} {
		b.Run(fmt.Sprint(cycles), func(b *testing.B) {
			m, _ := newMachine(b)
			var cpu time.Duration
			for b.Loop() {
				cpu += cpuOf(b, m, m.Repo(), "run", "task", "--write", "--command", "echo $$ >file", "--fallback-cost", "1", "--budget", fmt.Sprint(cycles))
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(cycles*b.N), "cpu-ms/cycle")
		})
	}
}

// BenchmarkLargeFile reports the peak memory of the largest process, contractor or a git of its own,
// over a run that leaves a file of 200 MB, its apply and the reverse.
func BenchmarkLargeFile(b *testing.B) {
	var peak int64
	for b.Loop() {
		d := newDesk(b)
		for _, args := range [][]string{d.agent("head -c 200000000 /dev/urandom >large"), {"apply"}, {"apply", "--reverse"}, {"clean"}} {
			p := d.start(d.command(args...))
			if p.exitStatus() != 0 {
				b.Fatal(&p.output)
			}
			peak = max(peak, p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
		}
	}
	b.ReportMetric(float64(peak)/1024, "MiB")
}
