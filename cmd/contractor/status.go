package main

import (
	"github.com/spf13/cobra"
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
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.find(args)
			if err != nil {
				return err
			}
			state, err := run.State()
			if err != nil {
				return err
			}
			return a.printState(state)
		},
	}
}
