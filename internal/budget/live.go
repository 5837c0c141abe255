package budget

import (
	"encoding/json"

	"example.com/runhost/protocol"
)

// Live is the body of .contractor/live-budget.json, which an agent may read while it works.
// Its numbers are in Unit. With no budget, those that describe one are left out.
type Live struct {
	Unit                 Unit        `json:"unit"`
	Budget               json.Number `json:"budget,omitempty"`
	Spent                json.Number `json:"spent"`
	Remaining            json.Number `json:"remaining,omitempty"`
	HardLimit            json.Number `json:"hardLimit,omitempty"`
	CloseEnoughThreshold json.Number `json:"closeEnoughThreshold,omitempty"`
	SuggestedSlice       json.Number `json:"suggestedSlice,omitempty"`
	WrapUp               bool        `json:"wrapUp"`
	Cycle                int         `json:"cycle"`
	protocol.Spend
}

// Live describes the budget during a cycle.
func (p Plan) Live(spend protocol.Spend, cycle int) Live {
	live := Live{Unit: p.Unit(), Spent: p.Used(spend).Number(), Cycle: cycle, Spend: spend}
	if p.Limited() {
		live.Budget = p.Target().Number()
		live.Remaining = p.Remaining(spend).Number()
		live.HardLimit = p.HardLimit().Number()
		live.CloseEnoughThreshold = Amount{p.Unit(), p.threshold}.Number()
		live.SuggestedSlice = p.Slice(spend).Number()
		live.WrapUp = p.Level(spend) != Within
	}
	return live
}

// Slice suggests how much one cycle should spend: a quarter of the target, so that a run has
// checkpoints to choose from, or more if maxCycles allows fewer, but never more than remains.
func (p Plan) Slice(spend protocol.Spend) Amount {
	cycles := 4
	if p.options.MaxCycles > 0 {
		cycles = min(cycles, p.options.MaxCycles)
	}
	return Amount{p.Unit(), scale(p.target, 1, int64(cycles), p.Remaining(spend).Value)}
}

// Hint returns the value of CONTRACTOR_ITERATION_BUDGET_HINT: the slice as a plain number of
// dollars or tokens. It is empty with no budget.
func (p Plan) Hint(spend protocol.Spend) string {
	if !p.Limited() {
		return ""
	}
	return p.Slice(spend).Number().String()
}
