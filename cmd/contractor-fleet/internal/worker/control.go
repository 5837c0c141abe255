package worker

import (
	"context"
	"errors"
	"slices"

	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/internal/journal"
)

var errNotHere = errors.New("it has just ended or moved, so the guidance was not sent")

// steer hands guidance to an attempt's agent. If the repository is still being cloned, it waits.
func (w *worker) steer(ctx context.Context, g flow.Guidance) (journal.Receipt, error) {
	w.mu.Lock()
	a := w.attempts[attemptKey{g.Job, g.Attempt}]
	w.mu.Unlock()
	if a == nil {
		return journal.Receipt{}, errNotHere
	}
	select {
	case <-ctx.Done():
		return journal.Receipt{}, errors.New("its agent has not started yet, so the guidance was not sent")
	case <-a.launched:
	}
	if a.run == nil {
		return journal.Receipt{}, errNotHere
	}
	return a.run.Send(ctx, g.Action)
}

func (w *worker) tickets(ctx context.Context, b job.Batch, page int) ([]job.Ticket, error) {
	listings, err := w.Store.Page(ctx, b, page)
	tickets := make([]job.Ticket, len(listings))
	for i, listing := range listings {
		tickets[i] = listing.Ticket
	}
	return tickets, err
}

// audit returns those of a batch's open jobs that will never report.
func (w *worker) audit(ctx context.Context, b job.Batch, names []string) ([]string, error) {
	err := store.Each(ctx, len(names), func(ctx context.Context, i int) error {
		described, err := flow.Describe(ctx, w.Client, flow.JobID(b, names[i]))
		if flow.IsUnknown(err) {
			return nil
		}
		if flow.IsOpen(described) {
			names[i] = ""
		}
		return err
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" }), err
}
