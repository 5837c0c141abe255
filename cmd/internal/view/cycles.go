package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

// cycleRow is a cycle with what the reports say about it, or the last of several idle ones with the time and cost of all.
type cycleRow struct {
	journal.Cycle
	First     int                 // the number of the row's first cycle
	Files     []checkpoint.Change // the first of them
	FileCount int
	Changed   string
	Scored    string
	InPatch   bool // changes.patch stops here, short of the final tree
}

// row returns a cycle without its files. An open one has what it has spent so far.
func (r Report) row(c journal.Cycle) cycleRow {
	run := r.Run
	row := cycleRow{Cycle: c, First: c.Number, InPatch: run.Patch != nil && run.Patch.AllPath != "" && run.Patch.Cycle == c.Number}
	if c.Outcome == "" {
		row.Spend = row.Add(run.Sub(run.Settled))
	}
	if run.Score != nil && c.Verdict != nil && c.Verdict.Score != nil {
		row.Scored = scoreText(*c.Verdict.Score, run.Score.Unit)
	}
	return row
}

// cycles returns the latest rows, at most limit of them, and how many cycles come before those.
func (r Report) cycles(limit int) (rows []cycleRow, earlier int) {
	for earlier = len(r.Run.Log); earlier > 0; earlier-- {
		row := r.row(r.Run.Log[earlier-1])
		if n := len(rows); n > 0 && r.Run.Write && rows[n-1].isIdle() && row.isIdle() && rows[n-1].Agent == row.Agent {
			rows[n-1].takeIn(row)
			continue
		}
		if len(rows) == limit {
			break
		}
		r.compare(&row, len(rows) < maxComparedCycles)
		rows = append(rows, row)
	}
	slices.Reverse(rows)
	return rows, earlier
}

func (r Report) compare(c *cycleRow, mayAsk bool) {
	switch {
	case c.Checkpoint == nil || c.FromTree == "":
	case c.FromTree == c.Checkpoint.Tree:
		c.Changed = "no change"
	case r.Changes != nil && mayAsk:
		if files, err := r.Changes(c.FromTree, c.Checkpoint.Tree); err == nil {
			c.Files, c.FileCount = first(files, maxCycleFiles), len(files)
			c.Changed = changeTotals(files) + when(c.Idle, " (back to an earlier tree)")
		}
	}
}

// isIdle reports whether a cycle has nothing to show but its answer and its cost.
func (c cycleRow) isIdle() bool {
	return c.Outcome == protocol.CycleAnswered && c.Checkpoint != nil && c.Checkpoint.Tree == c.FromTree &&
		!c.InPatch && c.Review == nil && c.Holdout == nil
}

// takeIn adds the idle cycle before the row.
func (c *cycleRow) takeIn(before cycleRow) {
	c.First, c.StartedAt = before.Number, before.StartedAt
	c.Spend = c.Add(before.Spend)
	for _, rung := range before.Rungs {
		if !slices.Contains(c.Rungs, rung) {
			c.Rungs = append(slices.Clip(c.Rungs), rung)
		}
	}
	c.Changed = fmt.Sprintf("no change in %d cycles", c.Number-c.First+1)
}

// Numbers gives the row's cycle, or its range.
func (c cycleRow) Numbers() string {
	return when(c.First != c.Number, fmt.Sprint(c.First, "–")) + fmt.Sprint(c.Number)
}

// Ending says how the cycle ended.
func (c cycleRow) Ending() string { return cmp.Or(words(c.Outcome), "running") }

// Pricing names the cycle's rungs.
func (c cycleRow) Pricing() string {
	return strings.Join(mapped(c.Rungs, func(rung protocol.Rung) string { return string(rung) }), " + ")
}

// Check gives the check's verdict in a word or two, if it has run.
func (c cycleRow) Check() string {
	return when(c.Tone() != "", words(cmp.Or(c.Verdict, new(journal.Verdict)).Grade))
}

// Tone is the colour of [cycleRow.Check] on a page.
func (c cycleRow) Tone() string { return gradeTones[cmp.Or(c.Verdict, new(journal.Verdict)).Grade] }

// Held gives the hold-out's verdict, if it has run on the cycle's tree.
func (c cycleRow) Held() string {
	if c.Holdout == nil {
		return ""
	}
	return passedOrFailed(*c.Holdout)
}

// Fate says why the cycle's work was taken back, if it was.
func (c cycleRow) Fate() string {
	if !c.RolledBack {
		return ""
	}
	return "Rolled back: " + cmp.Or(cmp.Or(c.Verdict, new(journal.Verdict)).Dropped, "the run changed its course") + "."
}

// CheckOutput returns the end of a failed check's output.
func (c cycleRow) CheckOutput() string {
	if c.Verdict == nil || c.Verdict.Passed {
		return ""
	}
	return clip.End(c.Verdict.Output, maxCheckOutput)
}

// Took gives the length of a cycle that has ended.
func (c cycleRow) Took() string {
	return when(!c.EndedAt.IsZero() && !c.StartedAt.IsZero(), Duration(c.EndedAt.Sub(c.StartedAt)))
}
