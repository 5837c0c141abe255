package host

import (
	"context"
	"slices"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/host/internal/cycle"
	"example.com/runhost/host/internal/prompt"
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

// A meter counts what the sessions spend, and holds them to a budget. But for equip, call its methods on the owner goroutine.
type meter interface {
	// equip adds what a session that is being launched has to know of the budget.
	equip(*harness.Request)
	// refusal says why a session may not work at all, if so.
	refusal(*session) error
	charge(*session, harness.Usage)
	// endTurn closes a turn's account. One that worked is never free.
	endTurn(s *session, worked bool)
	// enforce stops a running session that may spend no more, or tells it once to wrap up.
	enforce(*session)
	anotherCycleFollows() bool
	// flush writes what is left to write. It is due when that channel has a value, and at the end.
	flush()
	due() <-chan time.Time
	// summary returns the effort of the terminal frame, or nil.
	summary(protocol.Status) *protocol.Summary
}

// unmetered is the meter of a plain Attempt.
type unmetered struct{}

func (unmetered) equip(*harness.Request)                    {}
func (unmetered) refusal(*session) error                    { return nil }
func (unmetered) charge(*session, harness.Usage)            {}
func (unmetered) endTurn(*session, bool)                    {}
func (unmetered) enforce(*session)                          {}
func (unmetered) anotherCycleFollows() bool                 { return false }
func (unmetered) flush()                                    {}
func (unmetered) due() <-chan time.Time                     { return nil }
func (unmetered) summary(protocol.Status) *protocol.Summary { return nil }

// spending is one live budget over the parent and all its children.
type spending struct {
	a      *attempt
	plan   budget.Plan
	meter  *budget.Meter
	live   liveBudget
	cutOff context.CancelCauseFunc // ends the open cycle; nil between cycles
}

func newSpending(a *attempt) (*spending, error) {
	prices := budget.Prices{}.With(a.cfg.Prices)
	plan, err := budget.NewPlan(a.options.Budget, prices)
	var earlier protocol.Spend
	if a.options.Resume != nil {
		earlier = a.options.Resume.Spend
	}
	return &spending{a: a, plan: plan, meter: budget.NewMeter(plan, prices, earlier)}, err
}

// cycle returns the number of the one that is open, or else of the next.
func (sp *spending) cycle() int { return sp.a.history.Cycles + 1 }

func (sp *spending) equip(req *harness.Request) {
	req.AllowExtraUsage = sp.plan.AllowExtraUsage()
	req.TurnEnv = func() []string {
		var hint string
		sp.a.do(func() { hint = sp.plan.Hint(sp.meter.Spend()) })
		return []string{"CONTRACTOR_ITERATION_BUDGET_HINT=" + hint}
	}
	req.Env.Set = slices.Concat(req.Env.Set, req.TurnEnv())
}

func (sp *spending) refusal(s *session) error {
	if s.identity.Billing.Billed && sp.plan.PaidCapReached(sp.meter.Spend()) {
		return cycle.ErrPaidCap
	}
	return nil
}

func accountOf(s *session) budget.Account {
	return budget.Account{Session: s.label.ID, Agent: s.label.Brain.Harness, Model: s.label.Brain.Model, Billed: s.identity.Billing.Billed}
}

func (sp *spending) charge(s *session, usage harness.Usage) {
	sp.changed(sp.meter.Record(accountOf(s), usage))
}

func (sp *spending) endTurn(s *session, worked bool) {
	sp.changed(sp.meter.EndTurn(accountOf(s), worked))
}

func (sp *spending) changed(lines []protocol.LedgerLine) {
	if len(lines) == 0 {
		return
	}
	spend := sp.meter.Spend()
	sp.a.report(protocol.SpendUpdated{Cycle: sp.cycle(), Spend: spend, Lines: lines})
	sp.refresh()
	if sp.plan.Level(spend) == budget.Within && !sp.plan.PaidCapReached(spend) {
		return
	}
	sp.enforce(sp.a.parent.session)
	for _, child := range sp.a.delegation.children {
		sp.enforce(child.session)
	}
}

func (sp *spending) enforce(s *session) {
	switch level := sp.plan.Level(sp.meter.Spend()); {
	case s == nil:
	case level == budget.Over && sp.cutOff != nil:
		sp.cutOff(cycle.ErrHardLimit)
	case s.stopTurn == nil:
	case sp.refusal(s) != nil:
		s.stopTurn(cycle.ErrPaidCap)
	case level == budget.WrapUp && !s.advised && s.seat.phase == working:
		if adviser, ok := s.agent.(harness.Adviser); ok {
			s.advised = true
			adviser.Advise(prompt.WrapUp)
		}
	}
}

func (sp *spending) anotherCycleFollows() bool {
	return sp.a.history.SureToGoOn(sp.plan, sp.meter.Spend())
}

func (sp *spending) summary(status protocol.Status) *protocol.Summary {
	h := sp.a.history
	return &protocol.Summary{Status: status, Spend: sp.meter.Spend(), Cycles: h.Cycles, Base: h.Base, Last: h.Last, Green: h.Green}
}
