package batch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
)

const (
	steerLimit = 150 * time.Second
	// stopLimit outlasts the default heartbeat timeout, so that a stop also ends a dead worker's job.
	stopLimit = time.Minute
)

// Steer hands an action to the agent of a running job, and returns the receipt, which may be a
// rejection. Unlike the other methods it is safe for concurrent use.
func (b *Batch) Steer(ctx context.Context, p job.Progress, action runs.Action) (receipt journal.Receipt, err error) {
	if !p.Running() {
		return receipt, fmt.Errorf("it is %s, and only a running job takes guidance", p.Status)
	}
	id := flow.JobID(b.Batch, p.Name)
	run, err := b.fleet.Client.ExecuteWorkflow(ctx,
		client.StartWorkflowOptions{ID: id + "/steer-" + rand.Text(), TaskQueue: b.TaskQueue, WorkflowExecutionTimeout: steerLimit},
		flow.SteerWorkflow, flow.Guidance{Job: id, Attempt: p.Attempt, Queue: flow.WorkerQueue(b.TaskQueue, p.Worker), Action: action})
	if err == nil {
		err = run.Get(ctx, &receipt)
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return receipt, errors.New(failure.Message())
	} else if temporal.IsTimeoutError(err) {
		return receipt, errors.New("no receipt came, so the fate of the guidance is unknown; check that its worker runs")
	}
	return receipt, err
}

// RequestStop tells a batch to end, or with a name one of its jobs that has begun, and reports whether
// there was one to tell. It needs no store, since agents spend on while that is down.
func RequestStop(ctx context.Context, c client.Client, id, name string) (told bool, err error) {
	b, _, err := Fleet{Client: c}.describe(ctx, id)
	if err == nil {
		target := flow.BatchID(id)
		if name != "" {
			target = flow.JobID(b, name)
		}
		err = c.CancelWorkflow(ctx, target, "")
	}
	if flow.IsUnknown(err) {
		return false, nil
	}
	return err == nil, err
}

// Stop ends every job, and waits a while for their patches. The request stands even if no worker hears it yet.
func (b *Batch) Stop(ctx context.Context) (Status, error) {
	if err := b.cancel(ctx, flow.BatchID(b.ID)); err != nil {
		return Status{}, fmt.Errorf("stop batch %s: %w", b.ID, err)
	}
	return b.Status(ctx)
}

// StopJob is Stop for the ith job. One that has not begun stays queued, and is passed over at its turn.
func (b *Batch) StopJob(ctx context.Context, i int) (job.Progress, error) {
	p, err := b.Job(ctx, i)
	if err != nil || p.Ended() {
		return p, err
	}
	// The batch first: it may be just about to start the job.
	if err := b.fleet.Client.SignalWorkflow(ctx, flow.BatchID(b.ID), "", flow.StopJobSignal, p.Name); err != nil && !flow.IsUnknown(err) {
		return p, fmt.Errorf("stop job %s: %w", p.Name, err)
	}
	if err := b.cancel(ctx, flow.JobID(b.Batch, p.Name)); err != nil {
		return p, fmt.Errorf("stop job %s: %w", p.Name, err)
	}
	return b.Job(ctx, i)
}

// cancel asks a workflow to end, and waits a while if there is a worker to hear it.
func (b *Batch) cancel(ctx context.Context, id string) error {
	err := b.fleet.Client.CancelWorkflow(ctx, id, "")
	if flow.IsUnknown(err) { // it has ended, or not begun
		return nil
	}
	if err == nil && b.fleet.HasWorkers(ctx, b.TaskQueue) {
		b.awaitEnd(ctx, id, stopLimit)
	}
	return err
}
