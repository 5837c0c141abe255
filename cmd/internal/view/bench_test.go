package view_test

import (
	"io"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/journal/journaltest"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/protocol"
)

// BenchmarkLog measures all that a supervisor does for an event once it is in the journal.
func BenchmarkLog(b *testing.B) {
	const events = 30_000
	s := journaltest.New(b, "Work.", protocol.Options{})
	s.Start(nil)
	s.Launch("claude", "sonnet", "")
	for range events / 3 {
		s.Event(s.Parent, protocol.TextOutput{Text: "I will run the tests, and then look at what fails."})
		s.Tool("Bash", object{"command": "go test ./..."}, strings.Repeat("ok  shop/cart 0.21s\n", 10), false)
	}
	dir := s.Dir()
	for b.Loop() {
		log := view.Log{ActivityJSON: io.Discard, Activity: io.Discard, Transcript: io.Discard, Excerpt: &view.Excerpt{}}
		if _, err := journal.Replay(dir, log.Add); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
}
