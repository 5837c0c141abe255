package command

import (
	"cmp"
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

// A row is the form of a [Config].
type row struct{ Config }

func (row) check(harness.Request) error { return nil } // New has checked it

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

func (r row) maxPrompt() (limit int) {
	if r.PromptVia == ViaArgs {
		limit = maxArgument()
	}
	for _, arg := range slices.Concat(r.Args, r.ContinueArgs) {
		if before, after, found := strings.Cut(arg, "{prompt}"); found {
			limit = min(cmp.Or(limit, maxArgument()), max(maxArgument()-len(before)-len(after), 1))
		}
	}
	return limit
}

func namesPromptFile(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return strings.Contains(arg, "{promptFile}") || strings.Contains(arg, "{artifactDir}/"+promptName)
	})
}
