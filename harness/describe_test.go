package harness_test

import (
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/protocol"
)

// silent is an embedder's harness, which does not describe itself.
type silent struct{ harness.Harness }

func TestTheAdapterAndNotItsNameSaysWhoPays(t *testing.T) {
	registry := builtin.Registry(builtin.Row{ID: "cursor", Agent: builtin.Shell("cat", "")}, builtin.Row{ID: "own", Agent: silent{}})
	for _, c := range []struct {
		agent         string
		auth          protocol.Auth
		billed, holds bool
	}{
		{"codex", "", false, true},
		{"claude", protocol.AuthAPI, true, true},
		{"pi", "", true, true},
		{"pi", protocol.AuthSubscription, false, true},
		{"cursor", "", true, false},
		{"own", protocol.AuthSubscription, true, false},
		{"absent", "", true, false},
	} {
		if d := registry.Describe(protocol.Candidate{Agent: c.agent, Auth: c.auth}); d.Billed() != c.billed || d.HoldsReadOnly != c.holds {
			t.Errorf("%+v: billed %v, holds read-only %v", c, d.Billed(), d.HoldsReadOnly)
		}
	}
}
