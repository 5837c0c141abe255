package live

import (
	"math"
	"strings"

	"charm.land/lipgloss/v2"

	"example.com/runhost/cmd/internal/journal"
)

const (
	narrowestBar  = 4
	narrowestRule = 24 // of a bar that gives up room for the labels of its marks
)

// budgetBar draws the spend on a scale that ends at the hard limit, and under it, if there is
// room, a ruler that names the marks. Shapes tell it all, so it reads without colour.
//
//	███████████░░░░░░░░░░░░░░░░│░░░┃
//	              target $5.00 ┘   ┗ hard limit $5.50
func budgetBar(s journal.State, width int) (bar, ruler string) {
	if !s.Plan.Limited() || width < narrowestBar {
		return "", ""
	}
	used, target, limit := s.Plan.Used(s.Spend).Value, s.Plan.Target().Value, s.Plan.HardLimit().Value
	targetLabel, limitLabel := "target "+s.Plan.Target().String()+" ┘", "┗ hard limit "+s.Plan.HardLimit().String()
	labelled := width-lipgloss.Width(limitLabel) >= narrowestRule
	if labelled {
		width -= lipgloss.Width(limitLabel) - 1
	}

	cells := width - 2 // the marks take one each
	within := min(max(int(math.Round(float64(cells)*float64(target)/float64(limit))), 1), cells)
	if limit > target {
		within = min(within, cells-1)
	}
	style := good
	if used > limit {
		style = bad
	} else if used >= target {
		style = caution
	}
	bar = gauge(used, target, within, style) + "│" + gauge(used-target, limit-target, cells-within, style) + "┃"
	if indent := within + 1 - lipgloss.Width(targetLabel); labelled && indent >= 0 {
		ruler = faint.Render(strings.Repeat(" ", indent) + targetLabel + strings.Repeat(" ", cells-within) + limitLabel)
	}
	return bar, ruler
}

// gauge is empty only for nothing, and full only for the whole.
func gauge(part, whole int64, cells int, style lipgloss.Style) string {
	full := 0
	if part >= whole {
		full = cells
	} else if part > 0 {
		full = max(int(float64(cells)*float64(part)/float64(whole)), 1)
	}
	full = min(full, cells)
	return style.Render(strings.Repeat("█", full)) + faint.Render(strings.Repeat("░", cells-full))
}
