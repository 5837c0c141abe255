package command

import (
	"cmp"
	"slices"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

const defaultGrace = 5 * time.Second

// A Program is the part of a row that says what runs, whichever protocol it speaks.
type Program struct {
	Command string
	Args    []string
	Env     []string       // NAME=value; wins over PassEnv
	PassEnv []string       // nil is PATH, HOME, LANG and TMPDIR
	Grace   time.Duration  // from TERM to KILL; zero is five seconds
	Model   string         // unless the request names one
	Needs   *harness.Needs // nil unless its row has a sandbox
}

// Variables implements [harness.Configured].
func (p Program) Variables() []string { return slices.Clone(p.Env) }

// Process returns the command with the given arguments, and with only the variables that p names and
// those that every command gets.
func (p Program) Process(req harness.Request, args []string) proc.Command {
	names := p.PassEnv
	if names == nil {
		// Windows has other names for the same things, and starts little without SYSTEMROOT.
		names = []string{"PATH", "HOME", "LANG", "TMPDIR", "PATHEXT", "SYSTEMROOT", "USERPROFILE"}
	}
	env := req.Env
	env.Set = slices.Concat(p.Env, env.Set)
	return proc.Command{
		Argv:  slices.Concat([]string{p.Command}, args),
		Dir:   req.Dir,
		Env:   env.Only(names),
		Grace: cmp.Or(p.Grace, defaultGrace),
	}
}
