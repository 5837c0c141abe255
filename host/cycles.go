package host

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/runhost/host/checkpoint"
	"example.com/runhost/host/route"
	"example.com/runhost/protocol"
)

// cycles is the worker that directs an extended Attempt: it sends an agent back to work
// until the budget is spent. Its fields are its own.
type cycles struct {
	a        *attempt
	route    *route.Route
	checkout checkout

	store       *checkpoint.Store // nil if git cannot take checkpoints here
	latest      checkpoint.Taken  // whether or not it can be delivered
	repaired    bool              // the repository was made anew since the last prompt
	unpublished chan struct{}     // has a value while the checkout lacks a checkpoint
	fault       error             // why no further checkpoint can be taken

	parent   *parent                // nil while no agent is launched
	launches int                    // of parents
	stored   *protocol.AgentSession // the conversation that did the latest work

	number    int  // of the open or the next cycle
	announced bool // its CycleStarted was emitted
	history   history

	status protocol.Status // set once the run is to stop
}

// history is what the finished cycles left.
type history struct {
	base, last *protocol.Checkpoint
	treesSeen  map[string]bool
	idleCycles int
	answers    []string // the latest few
	verdict    *protocol.VerifyFinished

	blockers  int   // answers in a row that opened with the marker
	answered  bool  // some cycle did not fail
	lastError error // of the latest cycle, if it failed
	paidOut   bool  // a candidate was retired at the cap on billed spend
}

func newCycles(a *attempt) *cycles {
	earlier := resumeOf(a.options)
	c := &cycles{
		a: a, route: route.New(a.candidates(), a.cfg.Registry.Describe, a.options.WaitForReset.Duration()),
		stored: earlier.Session, number: earlier.Cycles + 1,
		history: history{
			base: earlier.Base, treesSeen: map[string]bool{}, idleCycles: earlier.IdleCycles,
			answers: earlier.Answers, answered: earlier.Cycles > 0,
		},
	}
	for _, tree := range earlier.TreesSeen {
		c.history.treesSeen[tree] = true
	}
	if earlier.Cycles > 0 {
		c.route.Worked()
	}
	a.parent.guidance.remember(earlier.Guidance...)
	return c
}

func (c *cycles) run(ctx context.Context) ending {
	if err := c.openCheckout(ctx); err != nil {
		return sessionFailure(err)
	}
	defer c.publishing()()
	defer c.dismiss(false)
	if err := c.prepare(ctx); err != nil {
		return sessionFailure(err)
	}
	if c.a.spending.plan.Limited() {
		c.a.do(c.decide) // earlier Attempts may have spent it all
	}
	for c.status == "" && c.fault == nil {
		if c.awaitOperator(ctx) != nil {
			return cancelled
		}
		switch step := c.route.Next(wallClock()); {
		case step.Exhausted:
			return c.outOfRoutes(ctx)
		case !step.Until.IsZero():
			c.wait(ctx, step)
		default:
			c.tryCycle(ctx, step)
		}
	}
	if c.fault != nil {
		c.a.do(c.closeSeat)
		return sessionFailure(c.fault)
	}
	return c.conclude(ctx)
}

// awaitOperator holds the run between cycles while it is paused.
func (c *cycles) awaitOperator(ctx context.Context) error {
	st := c.a.parent
	return cmp.Or(ctx.Err(), c.a.await(ctx, st, func() bool {
		if st.Paused {
			st.showIdle()
		}
		return !st.Paused
	}))
}

// wait sits out a limit or an outage, unless the operator says Continue.
func (c *cycles) wait(ctx context.Context, step route.Step) {
	a := c.a
	c.dismiss(true)
	a.do(func() {
		a.parent.continued = false
		a.report(protocol.WaitStarted{Until: protocol.Time{Time: step.Until}, Reason: step.Reason})
	})
	// A timer stands still while a laptop sleeps, so look at the wall clock every minute.
	for ctx.Err() == nil && wallClock().Before(step.Until) {
		nap, cancel := context.WithTimeout(ctx, min(time.Until(step.Until), time.Minute))
		err := a.await(nap, a.parent, func() bool { return a.parent.continued })
		cancel()
		if err == nil {
			c.route.RetryNow()
			break
		}
	}
	c.report(protocol.WaitFinished{})
}

// wallClock is the time without its monotonic reading, which stands still during sleep too.
// The route and the wait must go by the same clock, or they would disagree on whether it is over.
func wallClock() time.Time { return time.Now().Round(0) }

// decide applies the stop rule, and opens or closes the parent's seat accordingly. Owner.
func (c *cycles) decide() {
	sp, h := c.a.spending, &c.history
	if len(c.a.parent.guidance.unread) > 0 {
		h.blockers = 0 // the guidance may be the very mend
	}
	status, stop := sp.plan.Decide(sp.meter.Spend(), c.number-1, h.idleCycles)
	switch {
	case !sp.plan.Limited() && h.lastError != nil:
		// Without a budget the one cycle is owed, so the route tries again.
	case h.blockers >= 2 || h.blockers > 0 && !sp.plan.Limited():
		c.status = protocol.StatusBlocked
	case stop && !h.answered && h.lastError != nil:
		c.status = protocol.StatusFailed
	case stop:
		c.status = status
	}
	if c.status == "" {
		c.a.enter(c.a.parent, idle)
	} else {
		c.closeSeat()
	}
}

// closeSeat refuses further actions on the parent. Owner.
func (c *cycles) closeSeat() {
	if unread := len(c.a.parent.guidance.unread); unread > 0 {
		c.a.notice("the run ends before the agent has read %d message(s) of the operator", unread)
	}
	c.a.enter(c.a.parent, returned)
}

func (c *cycles) conclude(ctx context.Context) ending {
	c.dismiss(true)
	var answer string
	if answers := c.history.answers; len(answers) > 0 {
		answer = answers[len(answers)-1]
	}
	switch c.status {
	case protocol.StatusBlocked:
		reason, _ := blockerIn(answer)
		return blocked(reason)
	case protocol.StatusFailed:
		return sessionFailure(fmt.Errorf("every cycle failed; the last: %w", c.history.lastError))
	default:
		return c.a.harvest(ctx, c.checkout, c.status, answer)
	}
}

// outOfRoutes ends a run that no candidate can take further.
func (c *cycles) outOfRoutes(ctx context.Context) ending {
	c.a.do(c.closeSeat)
	if c.history.answered && c.history.paidOut {
		c.status = protocol.StatusOverage // the user's own cap is an ending, not a fault
		return c.conclude(ctx)
	}
	return blocked("No agent on the route can work.\n" + c.route.Explain())
}

func (c *cycles) report(event protocol.Event) { c.a.do(func() { c.a.report(event) }) }

func (c *cycles) notice(format string, args ...any) { c.a.do(func() { c.a.notice(format, args...) }) }
