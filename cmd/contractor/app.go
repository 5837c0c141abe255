package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/notify"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
)

// app is what every command knows of its process. Data goes to stdout, and progress to stderr.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	env            []string
	dir            string // where relative paths start; empty is the working directory

	cwd  string // --cwd, as it was given
	json bool
}

// folder returns the absolute path of the folder that the command is about.
func (a *app) folder() (string, error) {
	dir := a.cwd
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(a.dir, dir)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("find the current folder: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", option.Usagef("there is no folder %s; check --cwd", dir)
	}
	return dir, nil
}

// caller describes this process to the config package, and points request at the command's folder.
func (a *app) caller(request *option.Request) (config.Caller, error) {
	folder, err := a.folder()
	if err != nil {
		return config.Caller{}, err
	}
	request.Cwd = option.Some(folder)
	dir, err := filepath.Abs(a.dir)
	return config.Caller{Dir: dir, Env: a.env, Stdin: a.stdin, Ask: a.trustQuestion(), Progress: a.noteProgress}, err
}

func (a *app) store() (runs.Store, error) {
	dir, err := a.folder()
	if err != nil {
		return runs.Store{}, err
	}
	return a.storeOf(dir), nil
}

func (a *app) storeOf(dir string) runs.Store {
	store := runs.Store{Dir: dir, Env: a.env}
	if undone, err := store.Tidy(); err != nil {
		a.notef("Warning: %v", err) // the command may only read
	} else if undone {
		a.notef("An apply had been cut short, and has now been undone. Your files are as they were before it.")
	}
	return store
}

func (a *app) index() runs.Index { return runs.Index{Env: a.env} }

// find returns the run that the first argument names, in any folder, or without one the latest of this folder.
func (a *app) find(args []string) (*runs.Run, error) {
	store, err := a.store()
	switch {
	case err != nil:
		return nil, err
	case len(args) == 0:
		return store.Find("")
	case args[0] == "":
		return nil, option.Usagef("the run's ID is empty; leave it out to mean the latest run")
	}
	run, err := a.index().Find(store, args[0])
	if err == nil && run.Folder() != store.Dir {
		a.notef("Run %s is in %s.", run.ID, a.storeOf(run.Folder()).Dir)
	}
	return run, err
}

// withRun makes a command's RunE of a function on the run that [app.find] returns.
func (a *app) withRun(do func(context.Context, *runs.Run) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		run, err := a.find(args)
		if err != nil {
			return err
		}
		return do(cmd.Context(), run)
	}
}

// print writes value with --json, and otherwise what text writes.
func (a *app) print(value any, text func(io.Writer) error) error {
	if a.json {
		return view.JSON(a.stdout, value)
	}
	return text(a.stdout)
}

// printLine is print for a text of one line.
func (a *app) printLine(value any, line string) error {
	return a.print(value, func(w io.Writer) error {
		_, err := fmt.Fprintln(w, view.SanitizeLine(line))
		return err
	})
}

func (a *app) printState(state journal.State) error {
	return a.print(state, func(w io.Writer) error { return view.Status(w, state, time.Now()) })
}

func (a *app) actions() notify.Actions { return notify.Actions{Env: a.env} }

// tellActions writes a run's outputs and summary, if this is a step of GitHub Actions. A failure changes nothing.
func (a *app) tellActions(state journal.State) {
	if err := a.actions().Run(state); err != nil {
		a.notef("Warning: %v", err)
	}
}

// notef writes a line that is safe for a terminal to stderr.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, view.SanitizeLine(fmt.Sprintf(format, args...)))
}

func (a *app) noteProgress(message string) { a.notef("%s", message) }

func (a *app) noteAll(notices []string) {
	for _, notice := range notices {
		a.notef("Note: %s", notice)
	}
}

// hint spells a command about a run, so that it works where this one did.
func (a *app) hint(command, runID string, flags ...string) string {
	words := append([]string{"contractor", command, runID}, flags...)
	if a.cwd != "" && !a.index().Knows(runID) {
		words = append(words, "--cwd", a.cwd)
	}
	return view.ShellCommand(words...)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// operatorName is who the journal says sent an action.
func operatorName() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return ""
}
