package builtin

import (
	"maps"
	"slices"
	"sync"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/acp"
	"example.com/runhost/protocol"
)

// Vocabulary says how the stored tool calls of the named agent read. Its own words come first and
// those of the other adapters follow, since the name may have been a row's or a persona's.
// Do not change the result.
func Vocabulary(agent string) harness.Vocabulary {
	if own, isBuiltIn := vocabularies()[agent]; isBuiltIn {
		return own
	}
	return vocabularies()[""]
}

var vocabularies = sync.OnceValue(func() map[string]harness.Vocabulary {
	registry := Registry(Row{Agent: acp.Harness{}})
	describe := func(name string) harness.Vocabulary {
		return registry.Describe(protocol.Candidate{Agent: name}).Vocabulary
	}
	all := harness.Vocabulary{Tools: map[string]harness.CallReader{"subagent": harness.CallDelegate}} // the host's own tool
	for _, name := range slices.Insert(Names(), 0, "") {
		all = join(all, describe(name))
	}
	byName := map[string]harness.Vocabulary{}
	for name := range registry {
		byName[name] = join(describe(name), all)
	}
	return byName
})

// join returns the words of both vocabularies. Where they differ, first wins.
func join(first, second harness.Vocabulary) harness.Vocabulary {
	tools := maps.Collect(maps.All(second.Tools))
	maps.Copy(tools, first.Tools)
	rest := slices.DeleteFunc(slices.Clone(second.Results), func(path string) bool { return slices.Contains(first.Results, path) })
	return harness.Vocabulary{Tools: tools, Results: slices.Concat(first.Results, rest)}
}
