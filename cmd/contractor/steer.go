package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/protocol"
)

func (a *app) steerCommand() *cobra.Command {
	action := runs.Action{Kind: protocol.Steer}
	cmd := &cobra.Command{
		Use:     `steer [ID] "GUIDANCE"`,
		GroupID: groupControl,
		Short:   "Send guidance to a live run's agent",
		Long: `Send guidance to a live run's agent, and lift a pause.

An agent that can takes it within its turn; any other reads it at the start of its next one.`,
		Example: `  contractor steer "leave the public API as it is"
  contractor steer 20260610-0930 "start with the parser"`,
		Args:              atMost(2),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) == 1 && a.namesARun(args[0]) {
				return option.Usagef("the guidance is missing; the usage is: %s", cmd.UseLine())
			}
			last := len(args) - 1
			action.Message = args[last]
			return a.send(cmd.Context(), args[:last], action)
		},
	}
	addSessionFlag(cmd, &action)
	return cmd
}

// namesARun keeps an ID from being sent as guidance when the text was forgotten.
func (a *app) namesARun(word string) bool {
	const dateLength = 8
	_, err := a.find([]string{word})
	return len(word) >= dateLength && err == nil
}

func addSessionFlag(cmd *cobra.Command, action *runs.Action) {
	cmd.Flags().StringVar(&action.Session, "session", "", "Address the child session with this `ID`, as watch shows it, instead of the parent.")
}

// send hands an action to a run and prints the receipt.
func (a *app) send(ctx context.Context, args []string, action runs.Action) error {
	run, err := a.find(args)
	if err != nil {
		return err
	}
	action.Operator = operatorName()
	receipt, err := run.Send(ctx, action)
	if err != nil {
		return err
	}
	if !receipt.Applied && !a.json {
		return fmt.Errorf("run %s rejected the action: %s", run.ID, receipt.Message)
	}
	if err := a.printLine(receipt, a.describeReceipt(run.ID, receipt)); err != nil || receipt.Applied {
		return err
	}
	return exitError(exitFailure)
}

func (a *app) describeReceipt(runID string, receipt journal.Receipt) string {
	switch {
	case receipt.Action.Kind == protocol.Interrupt:
		return fmt.Sprintf("Run %s is paused; work in flight finishes first. To go on: %s", runID, a.hint("continue", runID))
	case receipt.Action.Kind == protocol.Continue:
		return fmt.Sprintf("Run %s continues.", runID)
	case receipt.Delivery == protocol.InTurn:
		return fmt.Sprintf("Run %s accepted the guidance (in-turn): the agent has it now.", runID)
	}
	return fmt.Sprintf("Run %s accepted the guidance (next-turn): the agent reads it when its next turn starts.", runID)
}
