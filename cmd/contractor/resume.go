package main

import (
	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/runs"
)

func (a *app) resumeCommand() *cobra.Command {
	var more runs.Extension
	var background bool
	cmd := &cobra.Command{
		Use:     "resume [ID]",
		GroupID: groupWork,
		Short:   "Continue a lost, stopped, blocked or finished run",
		Long: `Continue a lost, stopped, blocked or finished run in its workspace.

The agent goes on in its own session if it can, and otherwise starts from a hand-over note.
Spend and cycles count over the whole run. Keys are read anew, from this environment and
from the run's env files.`,
		Example: `  contractor resume
  contractor resume 20260610-0930 --add-budget 10 --background
  contractor resume --max-iterations 20`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.find(args)
			if err != nil {
				return err
			}
			a.stayAwake()
			attempt, err := run.Resume(cmd.Context(), more)
			if err != nil {
				return err
			}
			a.brief(cmd.Context(), "Resuming run", attempt, attempt.Resolved())
			return a.supervise(cmd.Context(), attempt, background)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&more.AddBudget, "add-budget", "Raise the budget by this many dollars.")
	flags.Var(&more.AddTokenBudget, "add-token-budget", "Raise a token budget by this many tokens, such as 500k.")
	flags.Var(&more.MaxIterations, "max-iterations", "Set the cap on the whole run's cycles; 0 lifts it.")
	flags.Var(&more.MaxPaidUSD, "max-paid-usd", "Set the cap on the dollars that the whole run is billed.")
	flags.BoolVar(&more.AllowNested, "allow-nested", false, "Allow this inside another run, although it spends outside that run's budget.")
	flags.BoolVar(&background, "background", false, "Return at once and leave the run working.")
	return cmd
}
