package config

import (
	"slices"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/protocol"
)

// Access says in a phrase what the agent may really do.
func (r Resolved) Access(spelling option.Spelling) string {
	const write = option.Name("write")
	options, describe := r.Launch.Options, r.Tools.Registry.Describe
	if first := options.Route[0]; options.Write && describe(first).ForcesReadOnly {
		return spelling.Sprintf("read-only for %s, whose own arguments win over %s", first.Agent, write)
	}
	if options.Write {
		return "the agent may edit files and run commands"
	}
	i := slices.IndexFunc(options.Route, func(c protocol.Candidate) bool { return !describe(c).HoldsReadOnly })
	if i < 0 {
		return spelling.Sprintf("read-only; %s lets the agent edit files and run commands", write)
	}
	unheld := options.Route[i].Agent
	if r.Launch.HasCommand() {
		unheld = "a command"
	}
	return spelling.Sprintf("read-only, which %s cannot be held to; %s asks the agent to edit files", unheld, write)
}
