package builtin

import (
	"testing"

	"example.com/runhost/harness/internal/acp"
	"example.com/runhost/protocol"
)

func TestNoTwoAdaptersReadOneToolDifferently(t *testing.T) {
	t.Parallel()
	registry := Registry(Row{ID: "acp", Agent: acp.Harness{}})
	for name := range registry {
		for tool, reader := range registry.Describe(protocol.Candidate{Agent: name}).Vocabulary.Tools {
			if shared := Vocabulary().Tools[tool]; shared != reader {
				t.Errorf("%s reads %s as %v, and a summary as %v", name, tool, reader, shared)
			}
		}
	}
}
