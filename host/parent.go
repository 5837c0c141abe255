package host

import (
	"context"
	"errors"

	"example.com/runhost/harness"
	"example.com/runhost/host/route"
	"example.com/runhost/protocol"
)

// parent is the candidate that has the parent's seat.
type parent struct {
	*session
	step      route.Step
	resumed   bool // it continues a stored conversation
	forgetful bool // it starts each turn with no memory
	proven    bool // it has worked since its launch
}

// knowsTheRun reports whether the agent remembers earlier cycles.
func (p *parent) knowsTheRun() bool { return !p.forgetful && (p.resumed || p.proven) }

// tryLaunch reports whether a candidate has the seat. One that cannot take it gives way.
func (c *cycles) tryLaunch(ctx context.Context, step route.Step) bool {
	err := c.launch(ctx, step)
	if err != nil && ctx.Err() == nil {
		c.giveWay(step, err)
	}
	return err == nil
}

// launch seats a candidate, unless it has the seat already.
func (c *cycles) launch(ctx context.Context, step route.Step) error {
	if c.parent != nil && c.parent.step.Index == step.Index {
		return nil
	}
	c.dismiss(true)
	a, candidate := c.a, step.Candidate
	req := a.parentRequest(candidate)
	if c.stored != nil && c.stored.Agent == candidate.Agent && c.stored.Cwd == a.cfg.Dir {
		req.Resume = c.stored.ID
	}
	s, err := a.open(ctx, a.parent, a.parentLabel(candidate, c.launches+1), req)
	if err != nil {
		if req.Resume != "" && ctx.Err() == nil && !isRefusal(err) {
			c.forgetConversation(err)
			return c.launch(ctx, step)
		}
		return err
	}
	c.launches++
	c.parent = &parent{session: s, step: step, resumed: req.Resume != ""}
	var billing harness.Billing
	a.do(func() {
		billing, c.parent.forgetful = s.identity.Billing, s.identity.Forgetful
		a.report(protocol.RouteAttempted{
			Agent: candidate.Agent, Model: s.identity.Model, Outcome: protocol.Launched,
			Message: launchMessage(billing), Billed: billing.Billed, Payer: billing.Payer,
		})
	})
	c.route.Billed(step.Index, billing.Billed)
	return nil
}

func launchMessage(billing harness.Billing) string {
	message := "draws on a plan"
	if billing.Billed {
		message = "counts as billed"
	}
	if billing.Payer != "" {
		message += ": " + billing.Payer
	}
	return message
}

// forgetConversation drops the stored conversation, which could be the cause of err, so that
// the next launch starts afresh. A session that cannot resume would otherwise fail for ever.
func (c *cycles) forgetConversation(err error) {
	c.notice("%s could not resume its session, so a new one starts with a hand-over note: %v", c.stored.Agent, err)
	c.stored = nil
}

// isRefusal reports whether err is about the candidate (its CLI, login, model, limit or
// provider), so that a fresh session would fail in the same way.
func isRefusal(err error) bool {
	class := harness.Classify(err).Class
	return class != harness.Agent && class != harness.Crash
}

// giveWay records why a candidate cannot work now.
func (c *cycles) giveWay(step route.Step, err error) {
	cause := harness.Classify(err)
	if errors.Is(err, errPaidCap) {
		c.history.paidOut = true
		c.route.Retire(step.Index, err.Error())
	} else {
		c.route.Failed(step.Index, cause, wallClock())
	}
	c.report(protocol.RouteAttempted{
		Agent: step.Candidate.Agent, Model: step.Candidate.Model,
		Outcome: string(cause.Class), Message: err.Error(), ResetsAt: protocol.Time{Time: cause.ResetsAt},
	})
}

// dismiss closes the parent's session, if there is one.
func (c *cycles) dismiss(finished bool) {
	if p := c.parent; p != nil {
		c.parent = nil
		p.close()
		c.a.do(func() { p.vacate(finished && p.announced) })
	}
}
