package main

import (
	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/protocol"
)

func (a *app) continueCommand() *cobra.Command {
	action := runs.Action{Kind: protocol.Continue}
	cmd := &cobra.Command{
		Use:     "continue [ID]",
		GroupID: groupControl,
		Short:   "Lift a pause, or make a waiting run try again now",
		Long:    "Lift a pause, or make a waiting run try again now. For a run that has ended, see resume.",
		Example: `  contractor continue
  contractor continue 20260610-0930`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.send(cmd.Context(), args, action) },
	}
	addSessionFlag(cmd, &action)
	return cmd
}
