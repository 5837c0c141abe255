package view

import (
	"fmt"
	"io"
	"strings"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/clip"
)

// markdown builds a document of blocks. Methods that take plain text say so; the others take Markdown.
type markdown struct{ b strings.Builder }

func (m *markdown) paragraph(text string) { m.b.WriteString(text + "\n\n") }

func (m *markdown) paragraphf(format string, args ...any) { m.paragraph(fmt.Sprintf(format, args...)) }

// block adds plain text, if there is any.
func (m *markdown) block(text string) {
	if strings.TrimSpace(text) != "" {
		m.b.WriteString(markdownBlock(text) + "\n")
	}
}

// section adds plain text under a heading, if there is any.
func (m *markdown) section(title, text string) {
	if text != "" {
		m.paragraph("## " + title)
		m.block(text)
	}
}

// list adds items, and says how many of total are missing.
func (m *markdown) list(items []string, total int) {
	if items = clip.AndMore(items, total); len(items) > 0 {
		m.paragraph("- " + strings.Join(items, "\n- "))
	}
}

func (m *markdown) facts(facts []Fact, escape func(string) string) {
	var items []string
	for _, fact := range facts {
		items = append(items, "**"+fact.Label+":** "+escape(fact.Value))
	}
	m.list(items, 0)
}

// row adds a table row of plain text.
func (m *markdown) row(cells ...string) {
	for _, cell := range cells {
		m.b.WriteString("| " + MarkdownText(cell) + " ")
	}
	m.b.WriteString("|\n")
}

// opening adds the title, the verdict, the outcome and the warnings.
func (m *markdown) opening(s journal.State, now time.Time) {
	m.paragraph("# " + MarkdownText(title(s)))
	advice, evidence := weigh(s)
	m.paragraphf("**%s:** %s", advice, MarkdownText(evidence))
	m.paragraphf("Run %s: %s. %s", MarkdownText(s.ID), MarkdownText(string(s.Status)), Outcome(s, now))
	m.block(problem(s))
	for _, warning := range Cautions(s, now) {
		m.paragraph("> **Warning:** " + MarkdownText(warning))
	}
}

func (m *markdown) flush(w io.Writer) error {
	return write(w, strings.TrimSuffix(m.b.String(), "\n"))
}
