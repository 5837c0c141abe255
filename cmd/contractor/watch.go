package main

import (
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
)

func (a *app) watchCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:     "watch [ID]",
		GroupID: groupControl,
		Short:   "Show a run's spend, sessions and latest activity",
		Long: `Show a run's spend, sessions and latest activity.

With --follow it keeps showing them until the run ends; leaving does not stop the run.
With --follow and --json it prints the state on a line of its own whenever that changes.`,
		Example: `  contractor watch
  contractor watch 20260610-0930 --follow`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: a.withRun(func(ctx context.Context, run *runs.Run) error {
			return a.watch(ctx, run, follow)
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Keep showing the run until it ends.")
	return cmd
}

func (a *app) watch(ctx context.Context, run *runs.Run, follow bool) error {
	if follow && a.json {
		return a.streamStates(ctx, run)
	}
	state, err := run.State()
	if err != nil {
		return err
	}
	if !follow || !state.Live() {
		return a.print(state, func(w io.Writer) error { return view.Watch(w, state, time.Now()) })
	}
	if state, err = a.showProgress(ctx, progress{run: run, feed: run.Follow}); err != nil {
		return err
	}
	return a.printEnding(run, state)
}

func (a *app) streamStates(ctx context.Context, run *runs.Run) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	_, err := run.Follow(ctx, runs.Observer{State: func(state journal.State) {
		if err := view.JSONLine(a.stdout, state); err != nil {
			cancel(err)
		}
	}})
	return err
}
