package main

import (
	"errors"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/runs"
)

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop [ID]",
		GroupID: groupControl,
		Short:   "Stop a live run and keep its work",
		Long: `Stop a live run, with no help from its agent. The command returns once the patch and the
report are written. The run can be resumed.`,
		Example: `  contractor stop
  contractor stop 20260610-0930`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.find(args)
			if err != nil {
				return err
			}
			state, err := run.Stop(cmd.Context(), operatorName())
			if errors.Is(err, runs.ErrNotLive) {
				a.notef("Run %s had already ended.", run.ID)
				if len(args) == 0 {
					a.noteLiveRuns()
				}
				state, err = run.State()
			}
			if err != nil {
				return err
			}
			return a.printState(state)
		},
	}
}

// noteLiveRuns keeps a user who meant an earlier run from believing that the spending has stopped.
func (a *app) noteLiveRuns() {
	store, _ := a.store() // a run was found in it
	states, _, _ := store.List(0)
	for _, state := range states {
		if state.Live() {
			a.notef("An earlier run is still live: %s", a.hint("stop", state.ID))
		}
	}
}
