package protocol

import "time"

// PlanWindow is how much of a subscription's allowance for one period is used.
type PlanWindow struct {
	Name        string  `json:"name"` // for people: "5 hours", "week"
	UsedPercent float64 `json:"usedPercent"`
	ResetsAt    Time    `json:"resetsAt,omitzero"`
}

// HasReset reports whether the window is known to be over.
func (w PlanWindow) HasReset(now time.Time) bool {
	return !w.ResetsAt.IsZero() && !w.ResetsAt.After(now)
}

// PlanUpdated gives all the windows of an agent's subscription, whenever they change.
type PlanUpdated struct {
	Agent   string       `json:"agent"`
	Windows []PlanWindow `json:"windows"`
}

func (PlanUpdated) isEvent() {}
