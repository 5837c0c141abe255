package command

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

const defaultGrace = 5 * time.Second

// A Program is the part of a row that says what runs, whichever protocol it speaks.
type Program struct {
	Command string
	Args    []string
	Env     []string      // NAME=value; wins over PassEnv
	PassEnv []string      // nil is PATH, HOME, LANG and TMPDIR
	Grace   time.Duration // from TERM to KILL; zero is five seconds
	Model   string        // unless the request names one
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

// A row is the form of a [Config].
type row struct{ Config }

func (r row) invoke(req harness.Request, t turnFiles, prompt string) (proc.Command, string) {
	args := r.Args
	if t.number > 0 && r.ContinueArgs != nil {
		args = r.ContinueArgs
	}
	args = append(t.expand(args, prompt), req.Args...)
	switch r.PromptVia {
	case ViaArgs:
		return r.Process(req, append(args, prompt)), ""
	case ViaFile:
		return r.Process(req, args), ""
	}
	return r.Process(req, args), prompt
}

func (r row) export(req harness.Request, t turnFiles, prompt string) (proc.Command, bool) {
	return r.Process(req, t.expand(r.ExportArgs, prompt)), len(r.ExportArgs) > 0
}

func (r row) readsPromptFile() bool {
	return namesPromptFile(slices.Concat(r.Args, r.ContinueArgs, r.ExportArgs))
}

func (r row) remembers() bool {
	return len(r.ContinueArgs) > 0 || slices.ContainsFunc(r.Args, func(arg string) bool {
		return strings.Contains(arg, "{run}") || strings.Contains(arg, "{runDir}")
	})
}

func namesPromptFile(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.Contains(arg, "{promptFile}") || strings.Contains(arg, "{artifactDir}/"+promptName)
	})
}
