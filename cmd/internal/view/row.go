package view

import (
	"cmp"
	"fmt"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

// Urgency orders an inbox.
type Urgency int

// The urgencies, the highest first.
const (
	NeedsUser Urgency = iota // to decide on a patch, or to get the run going again
	AtWork
	Settled
)

// Row is a run in a list, in words. They are not yet safe for a terminal.
type Row struct {
	ID      string    `json:"id"`
	Folder  string    `json:"-"`
	At      time.Time `json:"at"` // when it last worked
	Live    bool      `json:"-"`
	Urgency Urgency   `json:"urgency"`

	Status string `json:"status"`
	Grade  string `json:"grade,omitempty"`
	Diff   string `json:"diff,omitempty"`
	Gain   string `json:"gain,omitempty"`
	Cost   string `json:"cost,omitempty"`
	Spent  string `json:"spent,omitempty"` // the cost, and the budget
	Patch  string `json:"patch,omitempty"` // what has become of it
	Cycles int    `json:"cycles,omitempty"`
	Agent  string `json:"agent,omitempty"`
	Title  string `json:"title,omitempty"`
}

// RowOf sums a run up for a list.
func RowOf(s journal.State) Row {
	const longestMessage = 200
	fate, undecided := fateOfPatch(s)
	row := Row{
		ID: s.ID, Folder: s.Folder, At: cmp.Or(s.EndedAt, s.LastEventAt).Time, Live: s.Live(), Urgency: urgencyOf(s, undecided),
		Status: string(s.Status), Grade: when(s.Checked || s.HasChanges(), string(s.Grade)), Gain: shortGain(s.Score),
		Cost: s.Plan.Used(s.Spend).String(), Spent: Spent(s), Patch: fate, Cycles: s.Cycles, Agent: s.Agent,
		Title: cmp.Or(s.Title, clip.Text(s.Message, longestMessage)),
	}
	if p := s.Patch; p != nil && !s.PatchDue && p.FileCount > 0 {
		row.Diff = lineCounts(p.Added, p.Deleted)
	}
	return row
}

// fateOfPatch says where the patch has gone, and whether some of it waits for the user's decision.
func fateOfPatch(s journal.State) (fate string, undecided bool) {
	if s.Live() || !s.HasChanges() && s.PullRequest == nil && len(s.Applied)+len(s.Branches) == 0 {
		return "", false
	}
	var pull string
	if p := s.PullRequest; p != nil {
		pull = fmt.Sprintf("%s #%d", cmp.Or(when(p.Draft, "draft"), "PR"), p.Number)
	}
	isCurrent := func(made []journal.Applied) bool { return len(made) > 0 && !s.IsBehind(made[len(made)-1]) }
	applied := s.InFolder() || isCurrent(s.Applied) // what the user has excluded waits for nothing
	switch {
	case applied || s.InPullRequest():
		return join(", ", when(applied, "applied"), pull), false
	case pull != "":
		return pull + " is behind", true
	case isCurrent(s.Branches):
		return "on a branch", false
	case len(s.Applied) > 0:
		return "part applied", true
	}
	return cmp.Or(when(s.WorkspaceRemoved, "not applied"), "to review"), true
}

func urgencyOf(s journal.State, undecided bool) Urgency {
	taken, stopped := len(s.Applied)+len(s.Branches) > 0, s.Status == protocol.StatusStopped
	stuck := s.CutShort() && !stopped || s.Write && s.FallsShort() && (!taken || !s.HasOnlyLaterWork())
	unfinished := s.Unfinished() && !stopped && !taken // a pull request may have been opened with nobody there
	switch {
	case s.Status == journal.StatusPaused:
		return NeedsUser
	case s.Live():
		return AtWork
	case !s.WorkspaceRemoved && (undecided || unfinished || stuck && !s.HasChanges()): // to clean a run is to be done with it
		return NeedsUser
	}
	return Settled
}
