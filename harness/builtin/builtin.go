// Package builtin has the agents that come with runhost: its adapters, shell commands, the rows
// of an executors file, and a stub.
package builtin

import (
	"slices"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/claude"
	"example.com/runhost/harness/internal/codex"
	"example.com/runhost/harness/internal/command"
	"example.com/runhost/harness/internal/cursor"
	"example.com/runhost/harness/internal/pi"
	"example.com/runhost/harness/internal/stub"
	"example.com/runhost/protocol"
)

// adapters has a line for each built-in agent. A default route tries those on a plan in this order.
var adapters = []Row{
	{ID: "codex", Agent: codex.Harness{}},
	{ID: "claude", Agent: claude.Harness{}},
	{ID: "cursor", Agent: cursor.Harness{}},
	{ID: "pi", Agent: pi.Harness{}},
}

// Names lists the built-in agents, the most preferred first.
func Names() []string {
	names := make([]string, len(adapters))
	for i, row := range adapters {
		names[i] = row.ID
	}
	return names
}

// Subscriptions lists those of [Names] that a plan pays for, unless a route chooses otherwise.
func Subscriptions() []string {
	return slices.DeleteFunc(Names(), func(name string) bool { return Registry().Describe(protocol.Candidate{Agent: name}).Billed() })
}

// Registry returns a new registry of the built-in agents and rows. A row that is named like a built-in agent replaces it.
func Registry(rows ...Row) harness.Registry {
	registry := harness.Registry{}
	for _, row := range slices.Concat(adapters, rows) {
		registry[row.ID] = row.Agent
	}
	return registry
}

// Shell returns an agent that is a command line for sh. {{prompt}} in it stands for the prompt, byte
// for byte; without one the prompt goes to standard input. The prices of model apply, if it is named.
func Shell(template, model string) harness.Harness { return command.Shell(template, model) }

// Stub returns an agent that starts no process and asks no model. Each turn takes delay, and succeeds.
func Stub(delay time.Duration) harness.Harness { return stub.Harness{Delay: delay} }
