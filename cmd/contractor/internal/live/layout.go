package live

import (
	"cmp"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// A rank says which rows stay when the screen is too short for all: the lowest.
type rank int

const (
	rankPrompt rank = iota // what the person is typing, or is being asked
	rankStatus
	rankSpent
	rankKeys
	rankWarning
	rankFact
	rankLatest // the newest activity
	rankDetail
	rankList // plus the place in the list, so that sessions and activity share what is left
)

type row struct {
	rank rank
	text string
}

// layOut fills a screen with the rows that matter most, in their order, with footer at the bottom.
func layOut(body, footer []row, width, height int) []string {
	rows := slices.Concat(body, footer)
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(rows[a].rank, rows[b].rank) })
	kept := order[:min(len(order), height)]
	slices.Sort(kept)

	lines := make([]string, height)
	for line, i := range kept {
		if i >= len(body) {
			line += height - len(kept)
		}
		lines[line] = ansi.Truncate(rows[i].text, width, "…")
	}
	return lines
}

// spread sets right against the right edge. If both do not fit, only right is shown.
func spread(left, right string, width int) string {
	gap := width - lipgloss.Width(left) - lipgloss.Width(right)
	if gap < 1 {
		return right
	}
	return left + strings.Repeat(" ", gap) + right
}

// wrap breaks plain text into at most limit rows, of which the first has the given rank.
func wrap(text string, style lipgloss.Style, first rank, width, limit int) []row {
	lines := strings.Split(ansi.Wrap(text, width, ""), "\n")
	if len(lines) > limit {
		lines = append(lines[:limit-1], strings.Join(lines[limit-1:], " "))
	}
	rows := make([]row, len(lines))
	for i, line := range lines {
		rows[i] = row{max(first, rankDetail), style.Render(line)}
	}
	rows[0].rank = first
	return rows
}

func heading(title string, width int) string {
	return faint.Render("── " + title + " " + strings.Repeat("─", max(width-len(title)-4, 0)))
}
