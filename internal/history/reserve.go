package history

import (
	"time"

	"example.com/runhost/protocol"
)

// Reserved is [InReserve] for the latest report of an agent's plan, and the run's reserve.
func (h History) Reserved(agent string, now time.Time) (last protocol.PlanWindow, inside bool) {
	return InReserve(h.Course.Plans[agent], h.options.Reserve, now)
}

// InReserve finds the windows of a plan that have no more left than the reserve, which is a fraction.
// It returns the one that resets last. That reset may be unknown.
func InReserve(windows []protocol.PlanWindow, reserve float64, now time.Time) (last protocol.PlanWindow, inside bool) {
	const roundingError = 1e-9
	for _, w := range windows {
		if reserve == 0 || w.HasReset(now) || w.UsedPercent < 100*(1-reserve)-roundingError {
			continue
		}
		if !inside || w.ResetsAt.After(last.ResetsAt.Time) {
			last, inside = w, true
		}
	}
	return last, inside
}
