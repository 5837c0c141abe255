package harnesstest_test

import (
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/harness/harnesstest"
)

// An example has no testing.T, so this one is compiled and not run.
func ExampleSuite() {
	subject := harnesstest.Subject{
		// SetUp installs the agent's CLI on a fresh machine, and points it at a scripted model.
		SetUp: func(_ *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			return builtin.Registry()["codex"], m.Codex(harnesstest.Subscription, nil)
		},
		Lacks:     harnesstest.ExactStop,
		LoginMend: "codex login",
	}
	// In a test file, this is func TestSuite(t *testing.T).
	_ = func(t *testing.T) { harnesstest.Suite(t, subject) }
}
