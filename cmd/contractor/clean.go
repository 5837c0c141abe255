package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
)

func (a *app) cleanCommand() *cobra.Command {
	var opts runs.CleanOptions
	cmd := &cobra.Command{
		Use:     "clean [ID]",
		GroupID: groupResult,
		Short:   "Remove the workspaces whose work is safe elsewhere",
		Long: `Remove a run's workspace and its checkpoints; without an ID, those of every run of the folder.
A workspace stays if the run is live, or if it holds files or commits
that are in no patch and on no branch. A run that was stopped, lost, blocked or failed after some
work can be resumed, so its workspace goes only if you give its ID.

The run directory stays, so report, diff and apply still work; resume, --cycle and --branch do not.`,
		Example: `  contractor clean --dry-run
  contractor clean
  contractor clean 20260610-0930 --force`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Force && len(args) == 0 {
				return option.Usagef("--force can delete the only copy of some work, so it needs the run's ID")
			}
			opts.Spare = len(args) == 0
			return a.clean(cmd.Context(), args, opts)
		},
	}
	cmd.Flags().BoolVar(&opts.DryRun, "dry-run", false, "Say what would be removed, and remove nothing.")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "Remove the workspace even if it holds the only copy of some work.")
	return cmd
}

func (a *app) clean(ctx context.Context, args []string, opts runs.CleanOptions) error {
	targets, err := a.findAll(args)
	if err != nil {
		return err
	}
	results := []runs.Cleaned{}
	var failures []error
	if store, err := a.store(); err == nil && len(args) == 0 && !opts.DryRun {
		failures = append(failures, store.Sweep(ctx))
	}
	for _, run := range targets {
		switch result, err := run.Clean(ctx, opts); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			failures = append(failures, fmt.Errorf("clean run %s: %w", run.ID, err))
		case result.Removed || result.Kept != "":
			results = append(results, result)
		}
	}
	err = a.print(results, func(w io.Writer) error { return writeCleaned(w, results, opts.DryRun) })
	if err == nil && len(args) > 0 && len(results) > 0 && !results[0].Removed {
		return exitError(exitFailure) // the one thing that was asked for did not happen
	}
	return errors.Join(append(failures, err)...)
}

// findAll returns the run that the first argument names, or without one every run.
func (a *app) findAll(args []string) ([]*runs.Run, error) {
	if len(args) > 0 {
		run, err := a.find(args)
		return []*runs.Run{run}, err
	}
	store, err := a.store()
	if err != nil {
		return nil, err
	}
	return store.All()
}

func writeCleaned(w io.Writer, results []runs.Cleaned, dryRun bool) error {
	var lines []string
	for _, result := range results {
		line := "Removed the workspace of " + result.RunID
		if !result.Removed {
			line = fmt.Sprintf("Kept the workspace of %s: %s", result.RunID, result.Kept)
		} else if dryRun {
			line = "Would remove the workspace of " + result.RunID
		}
		lines = append(lines, view.SanitizeLine(line))
	}
	if len(lines) == 0 {
		lines = []string{"There is no workspace to remove."}
	}
	_, err := fmt.Fprintln(w, strings.Join(lines, "\n"))
	return err
}
