package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/cli"
	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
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
from the run's env files.

The flags change the run for good: later resumes keep what they set, and a list adds to the run's.`,
		Example: `  contractor resume
  contractor resume 20260610-0930 --add-budget 10 --background
  contractor resume -m "Good. Now handle empty input too." --add-budget 2
  contractor resume --route claude:opus --verify "make test" --deadline 07:00`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: a.withRun(func(ctx context.Context, run *runs.Run) error {
			caller, err := a.caller(new(option.Request))
			if err != nil {
				return err
			}
			caller.IsUser = !config.IsInsideRun(a.env)
			a.stayAwake()
			lease, err := run.Resume(ctx, changes, runs.Asker{Caller: caller})
			if err != nil {
				return err
			}
			resolved := lease.Resolved()
			resolved.Progress = caller.Progress
			a.brief(ctx, "Resuming run", lease, resolved)
			return a.supervise(ctx, lease, changes.Background.Value)
		}),
	}
	cli.AddFlags(cmd, changes.Options(), func(option.Option) bool { return true })
	return cmd
}
