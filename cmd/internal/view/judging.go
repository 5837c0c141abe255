package view

import (
	"cmp"
	"fmt"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/protocol"
)

// judgingFacts lists what the host has found out about the work.
func judgingFacts(s journal.State) []Fact {
	return []Fact{
		{"Grade", gradeFact(s)},
		{"Check", checkFact(s)},
		{"Hold-out", holdoutFact(s)},
		{"Score", scoreFact(s.Score)},
		{"Review", reviewFact(s)},
	}
}

func gradeFact(s journal.State) string {
	switch {
	case s.Cycles == 0 || !s.Write && !s.Checked:
		return ""
	case s.Best != nil && s.Best.Grade == s.Grade:
		return words(s.Grade) + " (" + treeOf(s.Best.Cycle) + ")"
	}
	return words(s.Grade)
}

func checkFact(s journal.State) string {
	switch v := s.Verdict; {
	case v == nil || v.Grade == protocol.GradeUnchecked:
		return ""
	case v.Passed:
		return "passed on " + treeOf(v.Cycle) + cmp.Or(when(v.Grade == protocol.GradeTestsChanged, ", but only with changed tests"),
			when(v.Dropped != "", ", which was rolled back"))
	case s.Green != nil:
		return fmt.Sprintf("failed on %s; last passed on %s", treeOf(v.Cycle), treeOf(s.Green.Cycle))
	default:
		return "failed on " + treeOf(v.Cycle)
	}
}

func holdoutFact(s journal.State) string {
	switch {
	case !s.HasHoldout:
		return ""
	case s.Best != nil && s.Best.Holdout != nil:
		return passedOrFailed(*s.Best.Holdout) + " on " + treeOf(s.Best.Cycle)
	}
	return cmp.Or(when(s.Live(), "runs at the end"), "has not run")
}

func passedOrFailed(passed bool) string { return cmp.Or(when(passed, "passed"), "failed") }

func scoreFact(s *journal.Score) string {
	if s == nil {
		return ""
	}
	var best, start string
	if s.Best != nil && s.BestCycle > 0 {
		best = fmt.Sprintf("%s in cycle %d", scoreText(*s.Best, s.Unit), s.BestCycle)
	}
	if s.Base != nil {
		start = scoreText(*s.Base, s.Unit) + " at the start"
	}
	return cmp.Or(join(", ", best, start), "not measured yet") + "; " + direction(s)
}

func direction(s *journal.Score) string {
	return cmp.Or(when(s.Minimize, "lower"), "higher") + " is better"
}

func reviewFact(s journal.State) string {
	if s.Review == nil {
		return ""
	}
	return fmt.Sprintf("%s has %s on %s", s.Review.Agent, cmp.Or(when(hasFindings(s), "open findings"), "no findings"), treeOf(s.Review.Checkpoint.Cycle))
}

// judgingSummary words what the judge and the reviewer do.
func judgingSummary(a journal.Activity) string {
	switch a.Kind {
	case journal.KindVerifying:
		return checking(a.Cycle, a.Repeated)
	case journal.KindVerdict:
		return verdictSummary(a)
	case journal.KindHoldout:
		return "The hold-out " + passedOrFailed(!a.Failed) + " on " + treeOf(a.Cycle)
	case journal.KindGain:
		return "Measured the result against the start: " + gainText(a.Gain, a.Unit)
	case journal.KindReview:
		review := fmt.Sprintf("%s's review of %s", a.Agent, treeOf(a.Cycle))
		if a.Failed {
			return join(": ", review+" came to no opinion", a.Subject)
		}
		return review + cmp.Or(when(a.Subject != "", " found: "+a.Subject), " found nothing")
	case journal.KindCourse:
		return "Changing course" + when(a.From != nil, ", back to "+treeOf(*cmp.Or(a.From, new(0)))) + ": " + a.Subject
	default:
		return ""
	}
}

// checking names what the host's commands run on. Once the last cycle has its verdict, that is the result as a whole.
func checking(cycle int, hasVerdict bool) string {
	return "Checking " + cmp.Or(when(hasVerdict && cycle > 0, "the result"), treeOf(cycle))
}

func verdictSummary(a journal.Activity) string {
	tree, grade := treeOf(a.Cycle), protocol.Grade(a.Name)
	var check, score, fate string
	switch {
	case a.Repeated:
		check = "The files of " + tree + " were judged before" + when(grade != protocol.GradeUnchecked, ": "+words(grade))
	case a.Failed:
		return join(": ", "The check failed on "+tree+when(a.Dropped != "", ", which is rolled back"), a.Subject)
	case grade == protocol.GradeUnchecked:
		check = cmp.Or(when(a.Score != nil, "Measured "+tree), "No check runs on "+tree)
	default:
		check = "The check passed on " + tree + when(grade == protocol.GradeTestsChanged, ", but only with changes to "+a.Subject)
	}
	if a.Score != nil {
		score, fate = "it scores "+scoreText(*a.Score, a.Unit), when(a.Cycle > 0 && !a.Repeated, " and is kept")
	}
	if a.Dropped != "" {
		fate = ". Rolled back: " + a.Dropped
	}
	return join("; ", check, score) + fate
}

// treeOf names the tree that a cycle has left.
func treeOf(cycle int) string {
	if cycle == 0 {
		return "the starting tree"
	}
	return fmt.Sprintf("cycle %d", cycle)
}
