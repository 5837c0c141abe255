package builtin

import (
	"maps"
	"slices"
	"sync"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/acp"
	"example.com/runhost/protocol"
)

// Vocabulary says how stored tool calls read. It has the words of all adapters, since a stored
// agent's name may have been a row's or a persona's. Do not change the result.
func Vocabulary() harness.Vocabulary { return vocabulary() }

var vocabulary = sync.OnceValue(func() harness.Vocabulary {
	all := harness.Vocabulary{Tools: map[string]harness.CallReader{"subagent": harness.CallDelegate}} // the host's own tool
	registry := Registry(Row{Agent: acp.Harness{}})
	for _, name := range slices.Insert(Names(), 0, "") {
		own := registry.Describe(protocol.Candidate{Agent: name}).Vocabulary
		maps.Copy(all.Tools, own.Tools)
		all.Results = append(all.Results, own.Results...)
	}
	return all
})
