//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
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
