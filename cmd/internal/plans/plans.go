// Package plans tells how much of each subscription is used. Some agents say so only while they work,
// so what a run last saw is kept under the user's home.
package plans

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/history"
	"example.com/runhost/preflight"
	"example.com/runhost/protocol"
)

// Usage is what is known of one agent's plan.
type Usage struct {
	Windows  []protocol.PlanWindow `json:"windows"`
	SeenAt   protocol.Time         `json:"seenAt,omitzero"`    // by a run; zero if the agent has just told
	Reserved bool                  `json:"reserved,omitempty"` // a window is inside the reserve, so the agent gets no cycle
}

// fileOf is empty if there is no home folder.
func fileOf(env []string, agent string) string {
	home := config.HomeDir(env)
	if home == "" {
		return ""
	}
	return filepath.Join(home, config.StateDir, "plans", url.PathEscape(agent)+".json")
}

// Remember keeps what a run has seen of a plan.
func Remember(env []string, seen protocol.PlanUpdated, at time.Time) error {
	file := fileOf(env, seen.Agent)
	if file == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return files.WriteJSON(file, Usage{Windows: seen.Windows, SeenAt: protocol.Time{Time: at}})
}

// Of returns the windows that a check has found, or else the remembered ones that have not reset since. It is nil if
// there are none, or if no plan would pay. For an agent that was not checked, the report needs only its name.
func Of(env []string, checked preflight.Report, reserve float64, now time.Time) *Usage {
	u := Usage{Windows: checked.Windows}
	if len(u.Windows) == 0 && files.ReadJSON(fileOf(env, checked.Agent), &u) == nil {
		u.Windows = slices.DeleteFunc(u.Windows, func(w protocol.PlanWindow) bool { return w.HasReset(now) })
	}
	if len(u.Windows) == 0 || checked.Billing.Billed {
		return nil
	}
	_, u.Reserved = history.InReserve(u.Windows, reserve, now)
	return &u
}

// Describe says it in a phrase, with times in now's location.
func (u Usage) Describe(now time.Time) string {
	text := view.PlanWindows(u.Windows, now)
	if !u.SeenAt.IsZero() {
		text += " (as a run saw it " + view.Duration(max(now.Sub(u.SeenAt.Time), 0)) + " ago)"
	}
	if u.Reserved {
		text += "; that is inside the reserve, so it gets no cycle"
	}
	return text
}
