package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/runs"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status [ID]",
		GroupID: groupControl,
		Short:   "Show how a run stands",
		Example: `  contractor status
  contractor status 20260610-0930 --json`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: a.withRun(func(_ context.Context, run *runs.Run) error {
			state, err := run.State()
			if err != nil {
				return err
			}
			return a.printState(state)
		}),
	}
}
