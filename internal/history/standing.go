package history

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

const (
	// A hold-out tries so many of the latest trees one by one, before it searches the older ones by halves.
	recentTries = 4
	maxKept     = 100
	droppedKept = 20
	maxFindings = 8 << 10
)

// Standing is the part of the fold that says what a run's trees are worth. A copy stays as it is.
type Standing struct{ protocol.Standing }

// StandingOf returns the standing with which an Attempt begins. What other commands than its own have found is void.
func StandingOf(o protocol.Options) (s Standing) {
	if r := o.Resume; r != nil {
		s.Standing = r.Standing
		if s.Checks == "" && r.Green != nil && o.Verify != "" && o.ScoreCommand() == "" { // the caller has saved no more than that
			s.Kept = []protocol.Graded{{Checkpoint: *r.Green, Grade: protocol.GradePassed}}
		}
	}
	checks := digest(append([]string{o.Verify, o.Minimize, o.Maximize, o.ScorePattern}, o.Protect...)...)
	if s.Checks != "" && s.Checks != checks {
		s.Standing = protocol.Standing{Reviews: s.Reviews, ReviewSpend: s.ReviewSpend}
	}
	var holdout string
	if o.Holdout != "" {
		holdout = digest(o.Holdout)
	}
	if s.HoldoutSum != holdout {
		s.Kept = slices.Clone(s.Kept)
		for i := range s.Kept {
			s.Kept[i].Holdout = nil
		}
	}
	s.Checks, s.HoldoutSum = checks, holdout
	return s
}

func digest(commands ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", commands)))
}

// Top returns the latest tree that was kept, which is the one to beat, or nil.
func (s Standing) Top() *protocol.Graded {
	if len(s.Kept) == 0 {
		return nil
	}
	return &s.Kept[len(s.Kept)-1]
}

// Best returns the tree to deliver, or nil if none was kept. Once the hold-out has had its say, it is the latest that has held, if one has.
func (s Standing) Best() *protocol.Graded {
	held, _ := s.holdoutBounds()
	switch next := s.NextHoldout(); {
	case len(s.Kept) == 0:
		return nil
	case next != nil:
		return new(s.withHoldout(*next))
	case held >= 0:
		return new(s.withHoldout(s.Kept[held]))
	}
	return new(s.withHoldout(*s.Top()))
}

// NextHoldout returns the tree that the hold-out is to meet next, or nil. It never steps back to the start, which would hide that the work has failed.
func (s Standing) NextHoldout() *protocol.Graded {
	if s.HoldoutSum == "" || len(s.Kept) == 0 {
		return nil
	}
	first := 0
	if s.Kept[0].Cycle == 0 && len(s.Kept) > 1 {
		first = 1
	}
	held, failed := s.holdoutBounds()
	for i := len(s.Kept) - 1; i >= max(held+1, first, len(s.Kept)-recentTries); i-- {
		if s.Kept[i].Holdout == nil {
			return &s.Kept[i]
		}
	}
	switch {
	case held < first && s.Kept[first].Holdout == nil:
		return &s.Kept[first]
	case held >= first && failed-held > 1:
		return &s.Kept[(held+failed)/2]
	}
	return nil
}

// holdoutBounds returns the places in Kept of the latest work that has held, and of the first after it that has not. Each is -1 if there is none.
func (s Standing) holdoutBounds() (held, failed int) {
	held, failed = -1, -1
	for i, g := range s.Kept {
		switch {
		case g.Holdout == nil || g.Cycle == 0 && len(s.Kept) > 1:
		case *g.Holdout:
			held, failed = i, -1
		case failed < 0:
			failed = i
		}
	}
	return held, failed
}

// FailedWork returns the latest tree that has failed the check, if no work has passed it since and the best is still the start.
func (s Standing) FailedWork() *protocol.Checkpoint {
	if top := s.Top(); top == nil || s.Start == nil || top.Tree != s.Start.Tree {
		return nil
	}
	return s.Failed
}

// Grade returns a checkpoint with the grade of its tree.
func (s Standing) Grade(c protocol.Checkpoint) protocol.Graded {
	g, found := s.Find(c.Tree)
	g.Checkpoint = c
	if !found {
		g.Grade = protocol.GradeUnchecked
	}
	return s.withHoldout(g)
}

// Find returns the check's verdict on a tree, if it is still known.
func (s Standing) Find(tree string) (protocol.Graded, bool) {
	if i := s.keptAt(tree); i >= 0 {
		return s.Kept[i], true
	}
	for _, g := range []*protocol.Graded{s.Latest, s.Start} {
		if g != nil && g.Tree == tree {
			return *g, true
		}
	}
	return protocol.Graded{}, false
}

func (s Standing) keptAt(tree string) int {
	return slices.IndexFunc(s.Kept, func(g protocol.Graded) bool { return g.Tree == tree })
}

func (s Standing) withHoldout(g protocol.Graded) protocol.Graded {
	if s.HoldoutSum == "" {
		return g
	}
	return WithHoldout(g)
}

// WithHoldout joins the check's grade with the hold-out's verdict, for a run that has a hold-out.
func WithHoldout(g protocol.Graded) protocol.Graded {
	switch {
	case g.Holdout == nil && g.Grade == protocol.GradePassed:
		g.Grade = protocol.GradeUnchecked
	case g.Holdout == nil:
	case !*g.Holdout:
		g.Grade = protocol.GradeFailed
	case g.Grade == protocol.GradeUnchecked:
		g.Grade = protocol.GradePassed
	}
	return g
}

// BestGain returns what was measured of the tree to deliver, or nil.
func (s Standing) BestGain() *protocol.Gain {
	if best := s.Best(); best == nil || s.Gain == nil || s.Gain.Tree != best.Tree {
		return nil
	}
	return s.Gain
}

// Record folds in an event.
func (s *Standing) Record(event protocol.Event) {
	switch e := event.(type) {
	case protocol.VerifyFinished:
		s.recordVerdict(e)
	case protocol.HoldoutFinished:
		if i := s.keptAt(e.Checkpoint.Tree); i >= 0 {
			s.Kept = slices.Clone(s.Kept)
			s.Kept[i].Holdout = &e.Passed
		}
	case protocol.GainMeasured:
		s.Gain = e.Gain
	case protocol.ReviewFinished:
		s.Reviews, s.ReviewSpend, s.ReviewedTree = s.Reviews+1, s.ReviewSpend.Plus(e.Ledger...), e.Checkpoint.Tree
		e.Findings = protocol.Shorten(e.Findings, maxFindings)
		if e.Error == "" {
			s.Review = &e.Review
		}
	}
}

func (s *Standing) recordVerdict(e protocol.VerifyFinished) {
	g := e.Graded()
	if s.Start == nil && (g.Cycle == 0 || g.Score != nil) {
		s.Start = &g
	}
	isStart := s.Start != nil && g.Tree == s.Start.Tree
	if g.Cycle == 0 && !isStart {
		g.Cycle = 1 // a resume has found the work of a first cycle that never finished
	}
	s.Latest = &g
	if !isStart && e.Passed {
		s.Failed = nil
	} else if !isStart {
		s.Failed = &g.Checkpoint
	}
	if s.ScoreUnit == "" {
		s.ScoreUnit = e.ScoreUnit
	}
	s.CheckRuns = s.CheckRuns || !e.Unrunnable && !e.Repeated
	s.CheckTime, s.ScoreTime = max(s.CheckTime, e.Duration), max(s.ScoreTime, e.ScoreDuration)
	switch {
	case e.Dropped != "":
		s.drop(protocol.Dropped{Graded: g, Reason: e.Dropped})
	case e.Passed:
		s.keep(g)
	}
}

// drop notes a tree that was rolled back. One that has been so before keeps its entry.
func (s *Standing) drop(d protocol.Dropped) {
	s.Dropped = slices.Clone(s.Dropped)
	for i := range s.Dropped {
		s.Dropped[i].Output = ""
	}
	if _, known := s.FindDropped(d.Tree); !known {
		s.Dropped = clip.Latest(append(s.Dropped, d), droppedKept)
	}
}

// FindDropped returns why a tree was rolled back, if it was and that is still known.
func (s Standing) FindDropped(tree string) (protocol.Dropped, bool) {
	if i := slices.IndexFunc(s.Dropped, func(d protocol.Dropped) bool { return d.Tree == tree }); i >= 0 {
		return s.Dropped[i], true
	}
	return protocol.Dropped{}, false
}

// keep makes a tree the top. One that is the top already keeps the cycle that made it.
func (s *Standing) keep(g protocol.Graded) {
	s.Kept = slices.Clone(s.Kept)
	if i := s.keptAt(g.Tree); i >= 0 {
		g.Holdout = s.Kept[i].Holdout
		if i == len(s.Kept)-1 && g.Head == s.Kept[i].Head {
			return
		}
		s.Kept = slices.Delete(s.Kept, i, i+1)
	}
	if g.Grade == protocol.GradePassed {
		s.CleanCycle = &g.Cycle
	}
	if s.Kept = append(s.Kept, g); len(s.Kept) > maxKept {
		// The first ones stay, as does the latest that has held, so that a hold-out has something to step back to.
		oldest := 2
		if held, _ := s.holdoutBounds(); held == oldest {
			oldest++
		}
		s.Kept = slices.Delete(s.Kept, oldest, oldest+1)
	}
}
