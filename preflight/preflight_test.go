package preflight_test

import (
	"context"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/preflight"
	"example.com/runhost/protocol"
)

// blabber is an agent that repeats its credentials when it is refused.
type blabber struct{ harness.Harness }

func (blabber) Variables() []string { return []string{"ROW_KEY=made-up-in-the-row"} }

func (blabber) Check(context.Context, harness.Request) (harness.Readiness, error) {
	return harness.Readiness{}, harness.Errorf(harness.Auth, "neither made-up-in-the-row nor made-up-outside works")
}

func TestAGapShowsNoSecretOfTheHostOrOfTheAgentsOwnRow(t *testing.T) {
	checker := preflight.Checker{
		Registry: harness.Registry{"row": blabber{}},
		Env:      []string{"HOST_KEY=made-up-outside", "TMPDIR=" + t.TempDir()},
	}
	report, err := checker.Check(t.Context(), protocol.Candidate{Agent: "row"})
	want := protocol.Readiness{
		Kind: protocol.HarnessUnavailable, Harness: "row",
		Capability: protocol.CapabilityLogin, Message: "neither [masked] nor [masked] works",
	}
	if got := report.Answer(); err != nil || got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}
