package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

// exhibit is a text on which a grade rests. The hold-out has none, since an agent could read it here.
type exhibit struct {
	Title, Text string
	Prose       bool
}

func (r Report) exhibits() []exhibit {
	run := r.Run
	all := []exhibit{{Title: "The check passes only with the changes to these tests", Text: strings.Join(mapped(run.ChangedTests, Path), "\n")}}
	if v := r.decidingVerdict(); v != nil {
		title := fmt.Sprintf("The check's output on %s, which %s", treeOf(v.Cycle), passedOrFailed(v.Passed))
		all = append(all, exhibit{Title: title, Text: clip.End(v.Output, maxCheckOutput)})
	}
	if v := run.Review; v != nil {
		all = append(all, exhibit{fmt.Sprintf("What %s's review of %s has left open", v.Agent, treeOf(v.Checkpoint.Cycle)), r.findings(), true})
	}
	return slices.DeleteFunc(all, func(e exhibit) bool { return strings.TrimSpace(e.Text) == "" })
}

// decidingVerdict returns the check's run on the tree that is delivered, or the latest if none has passed.
func (r Report) decidingVerdict() *journal.Verdict {
	best := r.Run.Best
	if best == nil || best.Cycle == 0 {
		return r.Run.Verdict
	}
	for _, c := range slices.Backward(r.Run.Log) { // a verdict that is repeated from memory may have no output
		if c.Checkpoint != nil && c.Checkpoint.Tree == best.Tree && c.Verdict != nil && c.Verdict.Output != "" {
			return c.Verdict
		}
	}
	return nil
}

// findings returns those of the latest review, of which the state has only the start.
func (r Report) findings() string {
	cycle, _ := r.Run.FindCycle(r.Run.Review.Checkpoint.Cycle)
	return cmp.Or(cycle.Review, r.Run.Review).Findings
}

// summaryTitle heads the agent's own account.
func (r Report) summaryTitle() string { return cmp.Or(when(r.Run.Write, "Summary"), "Answer") }

// tries returns the scored trees, the start first.
func (r Report) tries() []tryRow {
	score := r.Run.Score
	if score == nil {
		return nil
	}
	return mapped(score.Trail, func(try journal.Try) tryRow {
		row := tryRow{Try: try, Name: fmt.Sprint(try.Cycle), Spent: r.Run.Plan.Used(try.Spend).String(), Result: "kept"}
		if try.Score != nil {
			row.Scored = scoreText(*try.Score, score.Unit)
		}
		switch cycle, _ := r.Run.FindCycle(try.Cycle); {
		case try.Cycle == 0:
			row.Name, row.Result = "start", when(!try.Kept, "failed the check")
		case try.Kept:
		case cycle.Verdict != nil && cycle.Verdict.Dropped != "":
			row.Result = "rolled back: " + cycle.Verdict.Dropped
		default:
			row.Result = "failed the check"
		}
		return row
	})
}

// tryRow is a try in words.
type tryRow struct {
	journal.Try
	Name, Spent, Scored, Result string
}

// gradeTones has the colours of a page for the grades.
var gradeTones = map[protocol.Grade]string{protocol.GradePassed: "passed", protocol.GradeTestsChanged: "warn", protocol.GradeFailed: "failed"}
