package host

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/harness"
	"example.com/runhost/host/internal/cycle"
	"example.com/runhost/internal/history"
	"example.com/runhost/internal/route"
	"example.com/runhost/protocol"
)

var errCannotHide = harness.Errorf(harness.Agent, "nothing was spent, since a hold-out needs a sandbox to keep it from the agent, and none is in force; "+
	"turn it on, or use a machine that enforces one")

// A director runs an Attempt of cycles. It is the loop's [cycle.Attempt], and does for it whatever needs the owner.
type director struct {
	a        *attempt
	spending *spending
	launches int // of parents
}

func (d *director) run(ctx context.Context) ending {
	a := d.a
	var trying errgroup.Group
	trying.Go(func() (err error) {
		a.confinement.Confinement, err = a.newConfinement(ctx)
		return err
	})
	store, checkout, err := a.openCheckpoints(ctx)
	if err := trying.Wait(); err != nil {
		return sessionFailure(err)
	}
	defer a.confinement.Close()
	if err != nil {
		return sessionFailure(err)
	}
	if a.options.Holdout != "" && !a.confinement.CanHide() {
		return sessionFailure(errCannotHide)
	}
	a.confinement.workspace = append(workspaceOf(a.cfg.Dir, store), a.cfg.Beside...)
	defer a.publishCheckpoints(store)()
	<-a.gathered
	ended := cycle.Run(ctx, d, cycle.Config{
		Options: a.options, Route: route.New(a.candidates(), a.cfg.Registry.Describe, a.options.WaitForReset.Duration()), Dir: a.cfg.Dir,
		Store: store, Repair: a.cfg.Repair, StateDir: a.cfg.StateDir,
		Shell: a.shell, Git: a.git, GatherSecrets: a.gatherSecrets, Beside: a.cfg.Beside, TempDir: a.tempDir,
		Grace: func() (context.Context, context.CancelFunc) { return a.urgency.limit(checkpointLimit) },
	})
	if ended.Status == protocol.StatusStopped {
		return cancelled
	}
	d.End()
	switch ended.Status {
	case protocol.StatusFailed:
		return sessionFailure(ended.Err)
	case protocol.StatusBlocked:
		return blocked(ended.Message)
	default:
		return a.harvest(ctx, checkout, ended.Status, ended.Message)
	}
}

func (d *director) History() (h history.History) {
	d.a.do(func() { h = d.a.history })
	return h
}

func (d *director) Report(event protocol.Event) { d.a.do(func() { d.a.report(event) }) }

func (d *director) Notice(format string, args ...any) { d.a.do(func() { d.a.notice(format, args...) }) }

func (d *director) Settle(finished protocol.CycleFinished) {
	d.a.do(func() {
		meter := d.spending.meter
		finished.Ledger, finished.Spend = meter.Settle(), meter.Spend()
		finished.Answer = protocol.Shorten(d.a.mask.Text(finished.Answer), maxPayload) // masked first, or the cut could split a secret
		d.a.report(finished)
		meter.Begin(finished.Cycle + 1) // for what an idle agent still spends
	})
}

// Decide looks at the guidance and closes the seat in one step, so that none slips in between.
func (d *director) Decide() (status protocol.Status) {
	d.a.do(func() {
		sp := d.spending
		if status = d.a.history.Next(sp.plan, sp.meter.Spend()); status != "" {
			d.closeSeat()
		} else if d.a.parent.phase != returned {
			d.a.enter(d.a.parent, idle)
		}
	})
	return status
}

func (d *director) End() { d.a.do(d.closeSeat) }

func (d *director) Idle() { d.a.do(func() { d.a.enter(d.a.parent, idle) }) }

// closeSeat refuses further actions on the parent. Call it on the owner goroutine.
func (d *director) closeSeat() {
	seat := d.a.parent
	if unread := len(seat.guidance); unread > 0 && seat.phase != returned {
		d.a.notice("the run ends before the agent has read %d message(s) of the operator", unread)
	}
	d.a.enter(seat, returned)
}

func (d *director) AwaitOperator(ctx context.Context) error {
	seat := d.a.parent
	return cmp.Or(ctx.Err(), d.a.await(ctx, seat, func() bool {
		if seat.Paused {
			seat.showIdle()
		}
		return !seat.Paused
	}))
}

func (d *director) Wait(ctx context.Context, wait protocol.WaitStarted) (continued bool) {
	a := d.a
	a.do(func() {
		a.parent.continued = false
		a.report(wait)
	})
	// A timer stands still while a laptop sleeps, so look at the wall clock every minute.
	for !continued && ctx.Err() == nil && time.Now().Round(0).Before(wait.Until.Time) {
		nap, cancel := context.WithTimeout(ctx, min(time.Until(wait.Until.Time), time.Minute))
		continued = a.await(nap, a.parent, func() bool { return a.parent.continued }) == nil
		cancel()
	}
	d.Report(protocol.WaitFinished{})
	return continued
}

func (d *director) Launch(ctx context.Context, candidate protocol.Candidate, conversation string) (cycle.Parent, error) {
	req := d.a.parentRequest(candidate)
	req.Resume = conversation
	s, err := d.a.open(ctx, d.a.parent, d.a.parentLabel(candidate, d.launches+1), req)
	if err != nil {
		return nil, err
	}
	d.launches++
	return &parent{session: s, spending: d.spending, access: req.Access}, nil
}
