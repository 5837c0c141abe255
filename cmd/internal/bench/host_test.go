//go:build linux

package bench

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/runhost/protocol"
)

func BenchmarkHostStart(b *testing.B) {
	s := newSite(b)
	took := inTurns(101,
		func() time.Duration { return s.timed(s.command(hostProgram(), "--protocol-version")) },
		func() time.Duration { return s.timed(s.command(filepath.Join(*binDir, "empty"))) },
	)
	factor := ratio(took[0], took[1])
	results.add(row{
		measure: "`--protocol-version`", ours: brief(took[0]),
		goal: "5 × an empty Go program, which takes " + brief(took[1]), reached: times(factor), met: factor <= 5,
	})
}

// delegation is the spec of a parent with children, pinned to base so that no pull request is looked up.
func delegation(base string, children int) protocol.Spec {
	return protocol.Spec{
		AttemptID: attemptID, Repository: "example/bench", Revision: base, BaseCommit: base, Task: "Delegate.",
		Agent:       &protocol.Agent{Name: "worker", Persona: "You work.", Brain: protocol.Brain{Harness: "codex", Model: "any", Effort: protocol.EffortLow}},
		MaxChildren: children, ParentEffort: protocol.EffortLow,
	}
}

func BenchmarkHostStub(b *testing.B) {
	s := newSite(b)
	start := protocol.Start{Spec: delegation(s.repository(), 1)}
	attempt := func() time.Duration {
		t := s.host(start, "--stub")
		t.await(finalMark)
		t.finish()
		return time.Since(t.began)
	}
	took := inTurns(51, attempt)[0]
	var peak size
	for range 11 {
		peak = max(peak, peakOf([]string{hostProgram()}, time.Millisecond, func(func()) { attempt() }))
	}
	results.add(row{
		measure: "A stub Attempt", ours: brief(took) + ", " + peak.String(),
		goal: "under 30 ms and 15 MiB", met: took < 30*time.Millisecond && peak < 15*mib,
	})
}

func BenchmarkHostCancel(b *testing.B) {
	s := newSite(b)
	s.repository()
	took := inTurns(21, toEnd(s.runhost, func(*trial) int { return os.Getpid() }))[0]
	results.add(row{
		measure: "Cancel until the host has exited, in a repository", ours: brief(took),
		goal: "under 50 ms", met: took < 50*time.Millisecond,
	})
}
