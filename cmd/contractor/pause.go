package main

import (
	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/protocol"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.actionCommand("pause", protocol.Interrupt, "Pause a live run at its next boundary",
		`A tool that is running finishes, and so does the
turn of an agent that cannot pause within one. continue or steer lifts the pause.`)
}

func (a *app) continueCommand() *cobra.Command {
	return a.actionCommand("continue", protocol.Continue, "Lift a pause, or make a waiting run try again now", "For a run that has ended, see resume.")
}

// actionCommand sends an action that has no message.
func (a *app) actionCommand(name string, kind protocol.ActionKind, short, more string) *cobra.Command {
	action := runs.Action{Kind: kind}
	cmd := &cobra.Command{
		Use:               name + " [ID]",
		GroupID:           groupControl,
		Short:             short,
		Long:              short + ". " + more,
		Example:           "  contractor " + name + "\n  contractor " + name + " 20260610-0930",
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE:              func(cmd *cobra.Command, args []string) error { return a.send(cmd.Context(), args, action) },
	}
	addSessionFlag(cmd, &action)
	return cmd
}
