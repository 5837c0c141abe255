//go:build linux

package bench

import (
	"os/exec"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"example.com/runhost/protocol"
)

func BenchmarkSandbox(b *testing.B) {
	s := newSite(b)
	launch := func(level protocol.Sandbox) func() time.Duration {
		return func() time.Duration {
			t := s.attempt("busy 1", protocol.Options{Route: []protocol.Candidate{{Agent: agentRow}}, Deltas: true, Sandbox: level})
			defer t.end()
			t.await(t.textMark)
			return time.Since(t.began)
		}
	}
	took := inTurns(41, launch(protocol.SandboxOff), launch(protocol.SandboxAuto))
	added := took[1] - took[0]
	results.add(row{measure: "What the sandbox adds to a launch", ours: brief(added), goal: "6 ms", met: added <= 6*time.Millisecond})

	goTool, err := exec.LookPath("go")
	must(b, err)
	s.Link("go", goTool)
	s.WriteFile("module/go.mod", "module example\n\ngo 1.24\n")
	s.WriteFile("module/a_test.go", "package example\n\nimport \"testing\"\n\nfunc TestA(t *testing.T) { t.TempDir() }\n")
	test := func(level protocol.Sandbox) func() time.Duration {
		return func() time.Duration {
			t := s.attempt("busy 1", protocol.Options{
				Route: []protocol.Candidate{{Agent: agentRow}}, Sandbox: level, Setup: "cd ~/module && go test -count=1 .",
			})
			defer t.end()
			return time.Duration(gjson.GetBytes(t.await(`"SetupFinished"`), "payload.event.durationMs").Int()) * time.Millisecond
		}
	}
	took = inTurns(21, test(protocol.SandboxOff), test(protocol.SandboxAuto))
	share := ratio(took[1], took[0])
	results.add(row{
		measure: "A small `go test` in the sandbox", ours: brief(took[1]),
		goal: "1.03 × one outside, which takes " + brief(took[0]), reached: times(share), met: share <= 1.03,
	})
}
