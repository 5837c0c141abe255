package view

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/clip"
)

const (
	maxMarkdownCycles = 500
	openingFiles      = 40 // so that the command that applies them stays in sight
)

// Markdown writes report.md.
func (r Report) Markdown(w io.Writer) error {
	s, now := r.Run.State, r.Now.UTC()
	var m markdown
	m.opening(s, now)
	m.facts(Facts(s, now), MarkdownText)
	if files := r.files(); len(files) > 0 {
		m.paragraph("## Changed files")
		m.files(first(files, openingFiles), len(files))
	}
	for _, step := range r.steps() {
		m.paragraph(step.Label + ":")
		m.block(step.Value)
	}
	m.section("Task", clip.Text(r.Run.Created.Task, maxTask))
	m.cycles(r.cycles(maxMarkdownCycles), len(r.Run.Log))
	m.accounts(r.accounts())
	m.timeline(r.Run.Timeline)
	if commits := r.commits(); len(commits) > 0 {
		m.paragraph("## Commits")
		m.list(mapped(commits, MarkdownText), len(r.Run.Facts))
	}
	m.paragraph("## The run")
	m.facts(r.settings(), MarkdownText)
	m.leftOut(r.Run.Created.Workspace)
	m.paragraph("Beside this report: `transcript.md` has what was said and done, `ledger.jsonl` each charge, " +
		"and `artifacts/changed-files.txt` every changed file.")
	return m.flush(w)
}

func (m *markdown) files(files []checkpoint.Change, total int) {
	m.list(mapped(files, func(file checkpoint.Change) string {
		from := when(file.OldPath != "", " from "+markdownCode(Path(file.OldPath)))
		return fmt.Sprintf("%s (%s%s, %s)", markdownCode(Path(file.Path)), MarkdownText(string(file.Status)), from, fileStats(file))
	}), total)
}

func (m *markdown) cycles(rows []cycleRow, total int) {
	if total == 0 {
		return
	}
	m.paragraph("## Cycles")
	if total > len(rows) {
		m.paragraphf("These are the last %d of %d. `transcript.md` and `ledger.jsonl` have them all.", len(rows), total)
	}
	m.row("Cycle", "Agent", "Outcome", "Cost", "Billed", "Tokens", "Priced by", "Changed", "Check")
	m.b.WriteString("|--:|---|---|--:|--:|--:|---|---|---|\n")
	for _, c := range rows {
		m.row(strconv.Itoa(c.Number), c.Agent, c.Ending(), c.SpentUSD.String(), c.PaidUSD.String(),
			strconv.FormatInt(c.SpentTokens, 10), c.Pricing(), c.Changed, join(", ", c.Check(), when(c.InPatch, "the patch ends here")))
	}
	m.b.WriteByte('\n')
	for _, c := range rows {
		m.paragraphf("### Cycle %d", c.Number)
		m.paragraph(MarkdownText(join(", ", c.Agent, c.Ending(), c.SpentUSD.String(), c.Took())) + ".")
		m.block(c.Answer)
		m.files(c.Files, c.FileCount)
		if output := c.CheckOutput(); output != "" {
			m.paragraph("The check failed:")
			m.block(output)
		}
	}
}

func (m *markdown) accounts(accounts []account) {
	if len(accounts) == 0 {
		return
	}
	m.paragraph("## Spend")
	m.row("Agent", "Model", "Cost", "Tokens", "Paid", "Priced by")
	m.b.WriteString("|---|---|--:|--:|---|---|\n")
	for _, a := range accounts {
		m.row(a.Agent, a.Model, a.SpentUSD.String(), strconv.FormatInt(a.SpentTokens, 10), a.Paid(), join(": ", string(a.Rung), a.Meaning()))
	}
	m.b.WriteByte('\n')
}

func (m *markdown) timeline(all []journal.Activity) {
	if len(all) == 0 {
		return
	}
	m.paragraph("## Timeline")
	if len(all) > maxTimeline {
		m.paragraphf("These are the last %d of %d. `activity.md` has them all.", maxTimeline, len(all))
	}
	m.list(mapped(last(all, maxTimeline), func(a journal.Activity) string {
		return a.At.UTC().Format(time.DateTime) + " " + MarkdownText(speaker(a)+summarize(a, time.UTC))
	}), 0)
}

func (m *markdown) leftOut(w workspace.Workspace) {
	if len(w.LeftOut) == 0 {
		return
	}
	m.paragraph("Left out of the workspace:")
	m.list(mapped(w.LeftOut, func(o workspace.Omission) string {
		return markdownCode(Path(o.Path)) + " (" + MarkdownText(o.Reason) + ")"
	}), len(w.LeftOut)+w.MoreLeftOut)
}
