package host

import (
	"context"
	"errors"

	"example.com/runhost/harness"
	"example.com/runhost/host/budget"
	"example.com/runhost/protocol"
)

// spending is one live budget over the parent and all its children. The plan never changes;
// the rest, and all methods in this file but turnEnv, are the owner's.
type spending struct {
	plan  budget.Plan
	meter *budget.Meter

	cycle      int // the one that is open, or else the next
	idleCycles int
	summary    protocol.Summary        // its cycles and checkpoints are kept current
	cutOff     context.CancelCauseFunc // ends the open cycle; nil between cycles
}

// The reasons for which the budget ends a turn.
var (
	errHardLimit = errors.New("the budget's hard limit was reached")
	errPaidCap   = harness.Errorf(harness.Limit, "the cap on billed spend is reached; raise maxPaidUsd (--max-paid-usd) to go on paying")
)

func newSpending(cfg Config, options protocol.Options) (*spending, error) {
	plan, err := budget.NewPlan(options.Budget, cfg.Prices)
	if err != nil {
		return nil, err
	}
	earlier := resumeOf(options)
	return &spending{
		plan: plan, meter: budget.NewMeter(plan, cfg.Prices, earlier.Spend),
		cycle: earlier.Cycles + 1, idleCycles: earlier.IdleCycles,
		summary: protocol.Summary{Cycles: earlier.Cycles, Base: earlier.Base, Green: earlier.Green},
	}, nil
}

func resumeOf(options protocol.Options) protocol.Resume {
	if options.Resume == nil {
		return protocol.Resume{}
	}
	return *options.Resume
}

func (sp *spending) summarize(status protocol.Status) *protocol.Summary {
	summary := sp.summary
	summary.Status, summary.Spend = status, sp.meter.Spend()
	return &summary
}

func (s *session) account() budget.Account {
	return budget.Account{
		Session: s.label.ID, Agent: s.label.Brain.Harness, Model: s.label.Brain.Model, Billed: s.identity.Billing.Billed,
	}
}

func (a *attempt) charge(s *session, usage harness.Usage) {
	if a.extended {
		a.spendChanged(a.spending.meter.Record(s.account(), usage))
	}
}

// chargeTurn closes a turn's account. One that worked is never free.
func (a *attempt) chargeTurn(s *session, worked bool) {
	if a.extended {
		a.spendChanged(a.spending.meter.EndTurn(s.account(), worked))
	}
}

func (a *attempt) spendChanged(lines []protocol.LedgerLine) {
	if len(lines) == 0 {
		return
	}
	sp := a.spending
	spend := sp.meter.Spend()
	a.report(protocol.SpendUpdated{Cycle: sp.cycle, Spend: spend, Lines: lines})
	a.refreshBudget()
	if sp.plan.Level(spend) == budget.Within && !sp.plan.PaidCapReached(spend) {
		return
	}
	a.enforceBudget(a.parent.session)
	for _, child := range a.delegation.children {
		a.enforceBudget(child.session)
	}
}

// enforceBudget stops a running session that may spend no more, or tells it once to wrap up.
func (a *attempt) enforceBudget(s *session) {
	if !a.extended || s == nil {
		return
	}
	sp := a.spending
	switch level := sp.plan.Level(sp.meter.Spend()); {
	case level == budget.Over && sp.cutOff != nil:
		sp.cutOff(errHardLimit)
	case s.stopTurn == nil:
	case a.refuseToPay(s) != nil:
		s.stopTurn(errPaidCap)
	case level == budget.WrapUp && !s.advised && s.seat.phase == working:
		if adviser, ok := s.agent.(harness.Adviser); ok {
			s.advised = true
			adviser.Advise(wrapUpMessage)
		}
	}
}

func (a *attempt) refuseToPay(s *session) error {
	if a.extended && s.identity.Billing.Billed && a.spending.plan.PaidCapReached(a.spending.meter.Spend()) {
		return errPaidCap
	}
	return nil
}

// anotherCycleFollows reports whether the run goes on after this cycle, even if it made no progress.
func (a *attempt) anotherCycleFollows() bool {
	if !a.extended {
		return false
	}
	sp := a.spending
	_, stop := sp.plan.Decide(sp.meter.Spend(), sp.cycle, sp.idleCycles+1)
	return !stop
}

// turnEnv returns the variables that change from turn to turn. Any worker may call it.
func (a *attempt) turnEnv() []string {
	var hint string
	a.do(func() { hint = a.spending.plan.Hint(a.spending.meter.Spend()) })
	return []string{"CONTRACTOR_ITERATION_BUDGET_HINT=" + hint}
}
