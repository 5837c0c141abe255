package command

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

// Shell returns the harness of a command line for sh. The command gets the environment of a built-in
// agent. A template that cannot be run safely fails Check and Open.
func Shell(template, model string) harness.Harness {
	return &runner{
		name:      "the shell command",
		form:      shell{template},
		model:     model,
		dir:       filepath.Join("executors", "generic"),
		maxOutput: defaultMaxOutput,
	}
}

// shell is the form of a template.
type shell struct{ template string }

// script returns what the shell runs for req.
func (s shell) script(req harness.Request) (string, error) {
	script, err := compileTemplate(s.template)
	if err != nil || len(req.Args) == 0 {
		return script, err
	}
	return passArguments(script)
}

func (s shell) check(req harness.Request) error {
	_, err := s.script(req)
	return err
}

func (s shell) invoke(req harness.Request, _ turnFiles, prompt string) (proc.Command, string) {
	script, _ := s.script(req) // it was checked
	program := "/bin/sh"
	if runtime.GOOS == "windows" {
		program = "sh"
	}
	argv, input := []string{program, "-c", script, "sh"}, prompt
	if strings.Contains(s.template, placeholder) {
		argv, input = append(argv, prompt), ""
	}
	return proc.Command{Argv: slices.Concat(argv, req.Args), Dir: req.Dir, Env: req.Env.Agent(nil, nil)}, input
}

func (shell) export(harness.Request, turnFiles, string) (proc.Command, bool) {
	return proc.Command{}, false
}

func (shell) readsPromptFile() bool { return false }

func (shell) remembers() bool { return false }

func (s shell) maxPrompt() int {
	if strings.Contains(s.template, placeholder) {
		return maxArgument()
	}
	return 0
}

func (shell) Variables() []string { return nil }
