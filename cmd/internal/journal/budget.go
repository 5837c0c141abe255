package journal

import (
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

// Budget is where a run stands against its budget. Only the fields of its unit are set.
type Budget struct {
	Unit budget.Unit `json:"unit"`

	TargetUSD    *protocol.Money `json:"targetUsd,omitempty"`
	HardLimitUSD *protocol.Money `json:"hardLimitUsd,omitempty"`
	RemainingUSD *protocol.Money `json:"remainingUsd,omitempty"`

	TargetTokens    *int64 `json:"targetTokens,omitempty"`
	HardLimitTokens *int64 `json:"hardLimitTokens,omitempty"`
	RemainingTokens *int64 `json:"remainingTokens,omitempty"`

	MaxPaidUSD *protocol.Money `json:"maxPaidUsd,omitempty"`
}

// planOf returns the zero Plan for a budget that the host would refuse.
func planOf(b *protocol.Budget) budget.Plan {
	if b == nil {
		return budget.Plan{}
	}
	limits := *b
	limits.EffortModel = "" // limits need no prices
	plan, _ := budget.NewPlan(&limits, budget.Prices{})
	return plan
}

func newBudget(plan budget.Plan, spend protocol.Spend, maxPaid *protocol.Money) *Budget {
	b := &Budget{Unit: plan.Unit(), MaxPaidUSD: maxPaid}
	target, limit, remaining := plan.Target().Value, plan.HardLimit().Value, plan.Remaining(spend).Value
	if b.Unit == budget.Tokens {
		b.TargetTokens, b.HardLimitTokens, b.RemainingTokens = &target, &limit, &remaining
	} else {
		b.TargetUSD, b.HardLimitUSD = new(protocol.Money(target)), new(protocol.Money(limit))
		b.RemainingUSD = new(protocol.Money(remaining))
	}
	return b
}
