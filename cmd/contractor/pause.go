package main

import (
	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/protocol"
)

func (a *app) pauseCommand() *cobra.Command {
	action := runs.Action{Kind: protocol.Interrupt}
	cmd := &cobra.Command{
		Use:     "pause [ID]",
		GroupID: groupControl,
		Short:   "Pause a live run at its next boundary",
		Long: `Pause a live run at its next boundary. A tool that is running finishes, and so does the
turn of an agent that cannot pause within one. continue or steer lifts the pause.`,
		Example: `  contractor pause
  contractor pause 20260610-0930`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.send(cmd.Context(), args, action) },
	}
	addSessionFlag(cmd, &action)
	return cmd
}
