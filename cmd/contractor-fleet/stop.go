package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/contractor-fleet/internal/batch"
)

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop ID [JOB]",
		Short: "Stop a batch, or one of its jobs",
		Long: `Stop a batch, or one of its jobs. A running job keeps the patch of what it has done so far.

The command waits up to a minute for the end. The request stands even while no worker runs.`,
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBatch(cmd.Context(), args[0], func(b *batch.Batch) error {
				if len(args) == 2 {
					return a.stopJob(cmd.Context(), b, args[1])
				}
				status, err := b.Stop(cmd.Context())
				if err != nil {
					return err
				}
				return a.printStatus(status)
			})
		},
	}
}

func (a *app) stopJob(ctx context.Context, b *batch.Batch, name string) error {
	i, err := b.Find(name)
	if err != nil {
		return err
	}
	p, err := b.StopJob(ctx, i)
	if err != nil {
		return err
	}
	if !p.Ended() {
		return a.printLine(p, "Job %s is still %s, and will be stopped.", p.Name, p.Status)
	}
	return a.printLine(p, "Job %s has ended (%s), with %s spent.", p.Name, p.Status, p.SpentUSD)
}
