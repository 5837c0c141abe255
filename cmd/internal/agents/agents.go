// Package agents says which agents there are: the built-in ones, and the rows of an executors file.
package agents

import (
	"regexp"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/claude"
	"example.com/runhost/harness/codex"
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

// With returns a new registry of the built-in agents and rows. A row that is named like a built-in agent replaces it.
func With(rows []Row) harness.Registry {
	registry := Builtin()
	for _, row := range rows {
		registry[row.ID] = row.Agent
	}
	return registry
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// IsName reports whether an agent may have this name, which becomes part of paths.
func IsName(name string) bool {
	const longest = 128
	return len(name) <= longest && namePattern.MatchString(name) && !strings.Contains(name, "..")
}
