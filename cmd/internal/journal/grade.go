package journal

import (
	"cmp"

	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/history"
	"example.com/runhost/protocol"
)

// Judgement is the part of a [State] that says what the work is worth.
type Judgement struct {
	// Grade is that of the patch, or while there is none, of what it would hold.
	// An empty patch that stands in for work that has failed the check is failed too.
	Grade   protocol.Grade `json:"grade"`
	Checked bool           `json:"checked,omitempty"` // the run has a check or a hold-out
	// Best is the checkpoint that the host has chosen to deliver. Without one, the patch ends at the last.
	Best *protocol.Graded `json:"best,omitempty"`
	// FailedWork is the latest that has failed the check, if the patch is empty for want of any that passed.
	FailedWork   *protocol.Checkpoint `json:"failedWork,omitempty"`
	ChangedTests []string             `json:"changedTests,omitempty"`
	CleanCycle   *int                 `json:"cleanCycle,omitempty"` // the last that needed no change to a test; 0 is the start
	HasHoldout   bool                 `json:"hasHoldout,omitempty"`
	Score        *Score               `json:"score,omitempty"`
	Review       *protocol.Review     `json:"review,omitempty"`
}

// Score is how a run with a score stands. Base and Best are nil until they are known, and at the end are those of Gain.
type Score struct {
	Base      *float64       `json:"base"`
	Best      *float64       `json:"best"`
	BestCycle int            `json:"bestCycle"`
	Minimize  bool           `json:"minimize"`
	Unit      string         `json:"unit,omitempty"`
	Gain      *protocol.Gain `json:"gain,omitempty"`
	Trail     []Try          `json:"trail,omitempty"`
}

// FallsShort reports whether the run has a check, and a grade other than passed.
func (j Judgement) FallsShort() bool { return j.Checked && j.Grade != protocol.GradePassed }

// judge completes the judgement that the run's options have begun.
func (s *State) judge(standing history.Standing, tries trail) {
	s.Best, s.CleanCycle = standing.Best(), standing.CleanCycle
	delivered := s.delivered(standing)
	s.Grade, s.ChangedTests = delivered.Grade, delivered.ChangedTests
	if failed := standing.FailedWork(); failed != nil && s.Best.Tree == delivered.Tree {
		s.Grade, s.FailedWork = protocol.GradeFailed, failed
	}
	if review := standing.Review; review != nil {
		s.Review = &protocol.Review{Checkpoint: review.Checkpoint, Agent: review.Agent, Findings: clip.Text(review.Findings, maxStateText)}
	}
	if s.Score == nil {
		return
	}
	s.Score = &Score{Minimize: s.Score.Minimize, Unit: standing.ScoreUnit, Gain: standing.BestGain(), Trail: tries}
	if standing.Start != nil {
		s.Score.Base = standing.Start.Score
	}
	if s.Best != nil {
		s.Score.Best, s.Score.BestCycle = s.Best.Score, s.Best.Cycle
	}
	if gain := s.Score.Gain; gain != nil {
		s.Score.Base, s.Score.Best = &gain.Base, &gain.Best
	}
}

func (s *State) delivered(standing history.Standing) protocol.Graded {
	written := s.Patch != nil && !s.PatchDue
	switch {
	case s.Best != nil && (!written || s.Patch.ToTree == s.Best.Tree || s.Best.Cycle == 0 && s.Patch.FileCount == 0):
		return *s.Best
	case written:
		return standing.Grade(protocol.Checkpoint{Cycle: s.Patch.Cycle, Tree: s.Patch.ToTree})
	}
	return standing.Grade(*cmp.Or(s.Last, new(protocol.Checkpoint)))
}

// At returns the run as if it had ended with one tree as its only result: with the title, the summary and
// the latest judgement of that tree. cycle is the last whose work the tree holds.
func (r Run) At(tree string, cycle int) Run {
	if r.Patch != nil && !r.PatchDue && r.Patch.ToTree == tree {
		patch := *r.Patch
		patch.AllPath, patch.AllTree, r.Patch = "", "", &patch
		return r
	}
	r.Status, r.PatchDue = protocol.StatusCompleted, false
	r.Patch = &PatchState{Patch: Patch{ToTree: tree, Cycle: cycle}, FileCount: 1}
	r.Title, r.SummaryCycle = titleOfTask(r.Task), 0
	r.Judgement = Judgement{Grade: protocol.GradeUnchecked, Checked: r.Checked, HasHoldout: r.HasHoldout}
	var verdict *Verdict
	var holdout *bool
	var checkpoint protocol.Checkpoint
	for _, c := range r.Log {
		if c.Checkpoint == nil || c.Checkpoint.Tree != tree {
			continue
		}
		if title, _ := splitMessage(c.Answer); c.Number <= cycle && c.Outcome == protocol.CycleAnswered && (title != "" || r.SummaryCycle == 0) {
			r.Title, r.SummaryCycle = cmp.Or(title, r.Title), c.Number
		}
		checkpoint = cmp.Or(checkpoint, *c.Checkpoint)
		verdict, holdout = cmp.Or(c.Verdict, verdict), cmp.Or(c.Holdout, holdout)
	}
	if verdict == nil {
		return r
	}
	r.Grade, r.ChangedTests = verdict.Grade, verdict.ChangedTests
	if r.HasHoldout && verdict.Passed {
		kept := history.WithHoldout(protocol.Graded{Checkpoint: checkpoint, Grade: r.Grade, ChangedTests: r.ChangedTests, Holdout: holdout})
		r.Grade, r.Best = kept.Grade, &kept
	}
	return r
}
