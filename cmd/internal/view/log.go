package view

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/harness"
	"example.com/runhost/internal/clip"
)

const (
	maxSpeech     = 64 << 10
	maxToolOutput = 1 << 10
	maxCommand    = 4 << 10
)

// Log appends to the files that grow with a run, one entry at a time. A nil writer is
// skipped. Writes are small, so the writers should be buffered.
type Log struct {
	ActivityJSON io.Writer // activity.jsonl
	Activity     io.Writer // activity.md
	Transcript   io.Writer // transcript.md
	Excerpt      *Excerpt  // the part of the transcript that report.html shows

	lastSaid string
}

// step is an activity as a transcript shows it.
type step struct {
	journal.Activity
	Summary string `json:"summary"`
	Text    string `json:"-"` // what the summary leaves out
}

// Add is a [journal.Visitor]. The files depend only on the entries, so a replay rebuilds them.
func (l *Log) Add(e *journal.Entry) error {
	if created, ok := e.Value.(journal.Created); ok {
		id := MarkdownText(created.ID)
		return cmp.Or(
			write(l.Activity, "# Activity of run "+id+"\n\nTimes are in UTC.\n\n"),
			write(l.Transcript, "# Transcript of run "+id+"\n\nTimes are in UTC. Long texts are cut; "+
				journal.File+" has more.\n\n## Task\n\n"+markdownBlock(clip.Text(created.Task, maxSpeech))+"\n"),
		)
	}
	activity, text, ok := e.Activity()
	if !ok {
		return nil
	}
	s := step{activity, summarize(activity, time.UTC), detail(activity, strings.TrimSpace(text))}
	switch {
	case s.Kind == journal.KindSay && s.Child == "":
		l.lastSaid = s.Text
	case s.Kind == journal.KindCycleFinished && s.Text == l.lastSaid:
		s.Text = "" // the answer is on the page already
	}
	if l.Excerpt != nil {
		l.Excerpt.add(s)
	}
	if l.ActivityJSON != nil {
		if err := JSONLine(l.ActivityJSON, s); err != nil {
			return err
		}
	}
	line := s.item(s.Summary)
	return cmp.Or(write(l.Activity, s.heading()+line), write(l.Transcript, s.heading()+s.transcript(line)))
}

// detail returns the words of an entry that do not fit in its summary.
func detail(a journal.Activity, text string) string {
	limit := maxSpeech
	switch a.Kind {
	case journal.KindSay, journal.KindCycleFinished:
		return clip.Text(text, limit)
	case journal.KindResult:
		limit = maxToolOutput
	case journal.Kind(harness.CallCommand), journal.Kind(harness.CallDelegate):
		limit = maxCommand
	}
	if text != a.Subject {
		return clip.Text(text, limit)
	}
	return ""
}

func (s step) heading() string {
	if s.Kind != journal.KindCycleStarted {
		return ""
	}
	return fmt.Sprintf("\n## Cycle %d, %s\n\n", s.Cycle, s.At.UTC().Format(time.DateOnly))
}

func (s step) item(text string) string {
	return "- " + s.At.UTC().Format(clockLayout) + " " + MarkdownText(speaker(s.Activity)+text) + "\n"
}

func (s step) transcript(line string) string {
	if s.Text == "" {
		return line
	}
	if s.Kind == journal.KindSay {
		line = s.item(s.Agent + " says:")
	}
	return line + "\n" + markdownBlock(s.Text) + "\n"
}

func write(w io.Writer, text string) error {
	if w == nil {
		return nil
	}
	_, err := io.WriteString(w, text)
	return err
}
