package live

import (
	"cmp"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"example.com/runhost/cmd/internal/view"
)

const (
	editorPrompt = "> "
	noteShown    = 10 * time.Second
)

// A binding is a key, and what it does.
type binding struct{ key, does string }

// footer is what the keys have done, and what they would do.
func (m *model) footer(now time.Time) []row {
	rows := m.noteRows(now)
	switch m.mode {
	case steering:
		rows = append(rows,
			row{rankKeys, strong.Render("Guidance for " + view.SanitizeLine(cmp.Or(m.child, "the agent")))},
			row{rankPrompt, editorPrompt + m.editor.View()})
	case confirming:
		rows = append(rows, row{rankPrompt, caution.Bold(true).Render("Stop the run? (y/n)") + " Its work is kept, and it can be resumed."})
	case watching:
		if len(rows) == 0 {
			rows = []row{{rankList, ""}} // the feed does not jump when a note comes
		}
	}
	return append(rows, row{rankKeys, describeKeys(m.bindings(), m.width)})
}

func (m *model) noteRows(now time.Time) []row {
	rows := func(text string, style lipgloss.Style) []row {
		return wrap(view.SanitizeLine(text), style, rankSpent, m.width, longestWrap)
	}
	switch fresh := now.Sub(m.note.at) < noteShown; {
	case fresh && m.note.failed:
		return rows(m.note.text, bad)
	case fresh:
		return rows(m.note.text, good)
	case m.leaving:
		return rows("Leaving once the run has answered. q again leaves now.", plain)
	case m.pending != nil:
		return rows("Waiting for the run to answer…", plain)
	}
	return nil
}

func (m *model) bindings() []binding {
	exit := binding{"q", "leave it running"}
	if m.foreground {
		exit = binding{"ctrl+c", "stop now"}
	}
	switch {
	case m.mode == steering && len(openChildren(m.state)) > 0:
		return []binding{{"enter", "send"}, {"tab", "next session"}, {"esc", "back"}}
	case m.mode == steering:
		return []binding{{"enter", "send"}, {"esc", "back"}}
	case m.mode == confirming:
		return []binding{{"y", "stop"}, {"n", "back"}}
	case m.stopping && m.foreground:
		return nil
	case m.stopping:
		return []binding{{"q", "leave"}}
	}
	return []binding{{"s", "steer"}, {"p", "pause"}, {"c", "continue"}, {"x", "stop"}, exit}
}

// describeKeys drops words from the left until the line fits, so the way out is explained longest.
func describeKeys(bindings []binding, width int) string {
	parts := make([]string, len(bindings))
	for i, b := range bindings {
		parts[i] = strong.Render(b.key) + " " + faint.Render(b.does)
	}
	if line := strings.Join(parts, "   "); lipgloss.Width(line) <= width {
		return line
	}
	for i, b := range bindings {
		verb, _, _ := strings.Cut(b.does, " ")
		parts[i] = strong.Render(b.key) + " " + faint.Render(verb)
	}
	for i := 0; i < len(parts) && lipgloss.Width(strings.Join(parts, "  ")) > width; i++ {
		parts[i] = strong.Render(bindings[i].key)
	}
	return strings.Join(parts, "  ")
}
