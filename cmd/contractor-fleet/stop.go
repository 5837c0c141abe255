package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/contractor-fleet/internal/batch"
	"example.com/runhost/cmd/internal/option"
)

func (a *app) stopCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "stop ID [JOB]",
		Short: "Stop a batch, or one of its jobs",
		Long: `Stop a batch, or one of its jobs. A running job keeps the patch of what it has done so far.

The command waits up to a minute for the end. The request stands even while no worker runs,
and arrives even while the store is down.`,
		Args: between(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.requestStop(cmd.Context(), args); err != nil {
				return err
			}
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

// requestStop comes before the store is opened, which may fail or hang.
func (a *app) requestStop(ctx context.Context, args []string) error {
	id, name, subject := args[0], "", "Batch "+args[0]
	if len(args) == 2 {
		name, subject = args[1], "Job "+args[1]
	}
	if err := checkBatchID(id); err != nil {
		return err
	}
	if len(args) == 2 && name == "" { // as from a shell's unset variable, which must not stop the whole batch
		return option.Usagef("the job's name is empty; leave it out to stop the whole batch")
	}
	c, err := dial(ctx, slog.DiscardHandler)
	if err != nil {
		return err
	}
	defer c.Close()
	told, err := batch.RequestStop(ctx, c, id, name)
	if told {
		a.notef("%s was told to stop.", subject)
	}
	return err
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
