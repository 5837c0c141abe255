// Command contractor keeps a coding agent at work on a task until a budget is spent, in a
// workspace of its own, and hands back a patch and a report. docs/contractor.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"example.com/runhost/cmd/internal/backlog"
	"example.com/runhost/cmd/internal/cli"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/git"
	"example.com/runhost/protocol"
)

const (
	exitFailure   = 1
	exitUsage     = 2
	exitBlocked   = 3
	exitNotPassed = 4
	exitStopped   = 130
)

func main() {
	runs.Main()
	backlog.Main()
	os.Exit(runProcess())
}

// runProcess executes the command line of this process, and returns its exit status.
func runProcess() int {
	// Later signals are swallowed too: a second Ctrl-C must not cost the patch.
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, env: os.Environ()}
	return a.execute(ctx, os.Args[1:])
}

func (a *app) execute(ctx context.Context, args []string) int {
	a.stdout, a.stderr = a.actions().Guard(a.stdout), a.actions().Guard(a.stderr)
	err := cli.Execute(ctx, a.rootCommand(), args)
	if status, ok := errors.AsType[exitError](err); ok {
		return int(status)
	}
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		return exitStopped
	}
	fmt.Fprintln(a.stderr, "contractor:", view.Sanitize(err.Error()))
	if errors.As(err, new(*option.UsageError)) || errors.As(err, new(workspace.ChoiceError)) || errors.Is(err, git.ErrForeign) {
		return exitUsage
	}
	return exitFailure
}

// exitError ends the program with its status, after the command has said all there is to say.
type exitError int

func (e exitError) Error() string { return fmt.Sprint("exit status ", int(e)) }

// exitFor turns the way that a run ended into the program's exit status.
func exitFor(s journal.State) error {
	switch s.Status {
	case protocol.StatusFailed, journal.StatusLost:
		return exitError(exitFailure)
	case protocol.StatusBlocked:
		return exitError(exitBlocked)
	case protocol.StatusStopped:
		return exitError(exitStopped)
	}
	if !s.Live() && s.PullRequestError != "" {
		return exitError(exitFailure)
	}
	if !s.Live() && s.FallsShort() {
		return exitError(exitNotPassed)
	}
	return nil
}
