package history

import (
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

// blockersToEnd is how many in a row end a run that has budget left. After one, other work may still be possible.
const blockersToEnd = 2

// Next decides between two cycles. It returns the status with which the run ends, or "" if another
// cycle follows.
func (h History) Next(plan budget.Plan, spend protocol.Spend) protocol.Status {
	blocked := h.Blockers > 0 && h.Unread == 0
	status, stop := plan.Decide(spend, h.Cycles, h.IdleCycles)
	switch {
	case !plan.Limited() && (h.outcome == "" || h.LastError != nil):
		return "" // without a budget, each Attempt owes one cycle
	case blocked && (h.Blockers >= blockersToEnd || !plan.Limited()):
		return protocol.StatusBlocked
	case stop && h.LastError != nil && !h.answered():
		return protocol.StatusFailed
	}
	return status
}

// OutOfAgents returns the status of a run that no candidate can take further. paidOut says that one
// stopped at the cap on billed spend, which the user has set, and so is an ending rather than a fault.
func (h History) OutOfAgents(paidOut bool) protocol.Status {
	if paidOut && h.answered() {
		return protocol.StatusOverage
	}
	return protocol.StatusBlocked
}

// SureToGoOn reports whether the budget lets another cycle follow the open one, even if that makes no progress.
func (h History) SureToGoOn(plan budget.Plan, spend protocol.Spend) bool {
	_, stop := plan.Decide(spend, h.Cycles+1, h.IdleCycles+1)
	return !stop
}

func (h History) answered() bool { return h.Cycles > h.FailedCycles }

// Reopen readies a saved history for a person's resume. What ended the run with status would end it again at once.
func Reopen(r *protocol.Resume, status protocol.Status) {
	if status == protocol.StatusNoProgress {
		r.IdleCycles = 0
	}
	r.Blockers = min(r.Blockers, blockersToEnd-1)
}
