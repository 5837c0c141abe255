package runs

import (
	"cmp"
	"context"
	"errors"
	"os"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/budget"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

// Resume returns a Lease on the next Attempt of a run that is not live, in the same workspace.
func (r *Run) Resume(ctx context.Context, changes option.Resume) (*Lease, error) {
	if err := config.RefuseNested(r.env); err != nil {
		return nil, err
	}
	if err := r.checkOrigin(ctx); err != nil {
		return nil, err
	}
	return r.nextLease(ctx, func(l *Lease, run journal.Run, options protocol.Options) (protocol.Options, error) {
		options, err := changes.Apply(options)
		if err != nil {
			return options, err
		}
		return options, l.prepareResume(ctx, run, options)
	})
}

// prepareResume checks that the run can go on with options, readies its folders, and corrects options.Resume.
func (l *Lease) prepareResume(ctx context.Context, run journal.Run, options protocol.Options) error {
	store, err := l.Run.checkpoints(run)
	if err != nil {
		return err
	}
	history.Reopen(options.Resume, run.Status)
	if ranOutOfDisk(run) && run.Isolation != workspace.None { // its last files may be cut short
		options.Resume.Unverified = cmp.Or(run.Last, run.Base)
	}
	plan, err := budget.NewPlan(options.Budget, l.tools.Prices)
	if err != nil {
		return &option.UsageError{Err: err}
	}
	if run.Status == journal.StatusLost {
		// Even with nothing left to spend, it is owed its last check and a proper ending.
		err = l.Run.record(journal.AttemptLost{AttemptID: run.AttemptID})
	} else {
		err = checkRoom(plan, run)
	}
	if err != nil {
		return err
	}
	if errors.Is(store.Check(), checkpoint.ErrGone) {
		if err := l.Workspace.Repair(ctx, l.Run.env); err != nil {
			return cannotWrite(err)
		}
		options.Resume.SetupDone = false
	}
	// What was asked of an earlier Attempt must not reach this one.
	control := l.Run.Path(controlDir)
	return cannotWrite(errors.Join(os.RemoveAll(control), os.Mkdir(control, 0o700)))
}

// checkRoom refuses an Attempt that would end before its first cycle.
func checkRoom(plan budget.Plan, run journal.Run) error {
	add := option.Name("add_budget")
	if plan.Unit() == budget.Tokens {
		add = option.Name("add_token_budget")
	}
	switch status, stop := plan.Decide(run.Spend, run.Cycles, 0); {
	case status == protocol.StatusMaxIterations:
		return option.Usagef("run %s has reached its cap on cycles; raise %s above %d, or lift it with 0", run.ID, option.Name("max_iterations"), run.Cycles)
	case stop:
		return option.Usagef("run %s has nothing left to spend (%s of %s); give it more with %s", run.ID, plan.Used(run.Spend), plan.Target(), add)
	case run.Billed && len(run.Options.Route) == 1 && plan.PaidCapReached(run.Spend):
		return option.Usagef("run %s has been billed %s, which reaches its cap; raise %s", run.ID, run.PaidUSD, option.Name("max_paid_usd"))
	}
	return nil
}
