package main

import (
	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/cli"
	"example.com/runhost/cmd/internal/option"
)

func (a *app) resumeCommand() *cobra.Command {
	var changes option.Resume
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
			lease, err := run.Resume(cmd.Context(), changes)
			if err != nil {
				return err
			}
			a.brief(cmd.Context(), "Resuming run", lease, lease.Resolved())
			return a.supervise(cmd.Context(), lease, changes.Background.Value)
		},
	}
	cli.AddFlags(cmd, changes.Options(), func(option.Option) bool { return true })
	return cmd
}
