package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/host/budget"
	"example.com/runhost/host/checkpoint"
	"example.com/runhost/protocol"
)

// Extension gives a resumed run more room. Later resumes keep what it changes.
type Extension struct {
	AddBudget      config.Opt[protocol.Money] `json:"add_budget,omitzero"`
	AddTokenBudget config.Opt[int64]          `json:"add_token_budget,omitzero"`
	MaxIterations  config.Opt[int]            `json:"max_iterations,omitzero"` // over the whole run; 0 lifts the cap
	MaxPaidUSD     config.Opt[protocol.Money] `json:"max_paid_usd,omitzero"`   // over the whole run
	AllowNested    bool                       `json:"allow_nested,omitempty"`
}

// Resume returns the next Attempt of a run that is not live, in the same workspace.
func (r *Run) Resume(ctx context.Context, more Extension) (*Attempt, error) {
	if err := config.RefuseNested(r.env); err != nil && !more.AllowNested {
		return nil, err
	}
	if err := r.checkOrigin(ctx); err != nil {
		return nil, err
	}
	lock, err := acquire(ctx, r.Path(runLockFile), keeperWait)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("run %s is still live; stop it first, or continue it if it is paused or waiting", r.ID)
	} else if err != nil {
		return nil, err
	}
	a := &Attempt{Run: r, lock: lock}
	if err := a.resume(ctx, more); err != nil {
		lock.Close()
		return nil, err
	}
	return a, nil
}

func (a *Attempt) resume(ctx context.Context, more Extension) error {
	history, err := journal.Replay(a.Run.Dir, nil)
	if err != nil {
		return err
	}
	if err := a.Run.migrate(ctx, history.Run(false)); err != nil {
		return err
	}
	if _, err := history.Advance(nil); err != nil {
		return err
	}
	run := history.Run(false)
	store, err := a.Run.checkpoints(run)
	if err != nil {
		return err
	}
	options := run.Options
	if options.Resume = history.Resume(); run.Status == protocol.StatusNoProgress {
		options.Resume.IdleCycles = 0
	}
	if ranOutOfDisk(run) && run.Isolation != workspace.None { // its last files may be cut short
		options.Resume.Unverified = cmp.Or(run.Last, run.Base)
	}
	if options.Budget, err = more.Extend(options.Budget); err != nil {
		return err
	}
	if err := a.equip(run); err != nil {
		return err
	}
	options.PassEnv = a.tools.PassEnv(options.PassEnv) // an env file may have gained variables
	plan, err := budget.NewPlan(options.Budget, a.tools.Prices)
	if err != nil {
		return &config.UsageError{Err: err}
	}
	if run.Status == journal.StatusLost {
		// Even with nothing left to spend, it is owed its last check and a proper ending.
		err = a.Run.record(journal.AttemptLost{AttemptID: run.AttemptID})
	} else {
		err = checkRoom(plan, run)
	}
	if err != nil {
		return err
	}
	if errors.Is(store.Check(), checkpoint.ErrGone) {
		if err := a.Workspace.Repair(ctx, a.Run.env); err != nil {
			return cannotWrite(err)
		}
		options.Resume.SetupDone = false
	}
	// What was asked of an earlier Attempt must not reach this one.
	control := a.Run.Path(controlDir)
	if err := errors.Join(os.RemoveAll(control), os.Mkdir(control, 0o700)); err != nil {
		return cannotWrite(err)
	}
	return a.announce(run.Attempts+1, run.Created.Task, options)
}

// equip reads anew the env files and executors that the run was started with.
func (a *Attempt) equip(run journal.Run) error {
	launch, err := launchOf(run)
	if err == nil {
		a.launch, a.Workspace = launch, run.Created.Workspace
		a.tools, err = launch.Tools(a.Run.env)
	}
	return err
}

// Extend returns the budget that a run with the earlier one would be resumed with.
func (x Extension) Extend(earlier *protocol.Budget) (*protocol.Budget, error) {
	var b protocol.Budget
	if earlier != nil {
		b = *earlier
	}
	switch {
	case x.AddBudget.IsSet && b.Tokens > 0:
		return nil, config.Usagef("this run's budget is in tokens; give it more with --add-token-budget")
	case x.AddTokenBudget.IsSet && b.Tokens == 0:
		return nil, config.Usagef("this run's budget is in dollars; give it more with --add-budget")
	case x.AddBudget.Value < 0 || x.AddTokenBudget.Value < 0:
		return nil, config.Usagef("a budget can only grow; add a positive amount")
	}
	b.USD += x.AddBudget.Value
	b.Tokens += x.AddTokenBudget.Value
	if x.MaxIterations.IsSet {
		b.MaxCycles = x.MaxIterations.Value
	}
	if x.MaxPaidUSD.IsSet {
		b.MaxPaidUSD = &x.MaxPaidUSD.Value
	}
	return &b, nil
}

// checkRoom refuses an Attempt that would end before its first cycle.
func checkRoom(plan budget.Plan, run journal.Run) error {
	flag := "--add-budget"
	if plan.Unit() == budget.Tokens {
		flag = "--add-token-budget"
	}
	switch status, stop := plan.Decide(run.Spend, run.Cycles, 0); {
	case status == protocol.StatusMaxIterations:
		return config.Usagef("run %s has reached its cap on cycles; raise --max-iterations above %d, or lift it with 0", run.ID, run.Cycles)
	case stop:
		return config.Usagef("run %s has nothing left to spend (%s of %s); give it more with %s", run.ID, plan.Used(run.Spend), plan.Target(), flag)
	case run.Billed && len(run.Options.Route) == 1 && plan.PaidCapReached(run.Spend):
		return config.Usagef("run %s has been billed %s, which reaches its cap; raise --max-paid-usd", run.ID, run.PaidUSD)
	}
	return nil
}
