// Package agents says which agents there are: the built-in ones, the rows of an executors file, and
// shell templates.
package agents

import (
	"example.com/runhost/harness"
	"example.com/runhost/harness/claude"
	"example.com/runhost/harness/codex"
	"example.com/runhost/harness/command"
	"example.com/runhost/harness/cursor"
	"example.com/runhost/harness/pi"
)

// Builtin returns a new registry of the built-in agents.
func Builtin() harness.Registry {
	return harness.Registry{
		"claude": claude.Harness{},
		"codex":  codex.Harness{},
		"cursor": cursor.Harness{},
		"pi":     pi.Harness{},
	}
}

// Shell returns the agent of a shell template, as [command.Shell] describes it.
func Shell(template, model string) harness.Harness { return command.Shell(template, model) }
