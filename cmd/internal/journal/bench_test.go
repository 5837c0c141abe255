package journal_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/protocol"
)

// longRun writes cycles of 100 events each: text, tool calls and, now and then, spend.
func longRun(b *testing.B, cycles int) string {
	s := started(b)
	output := strings.Repeat("ok  shop/cart 0.21s\n", 10)
	for n := 1; n <= cycles; n++ {
		s.Begin(n)
		for step := range 31 {
			s.Event(s.Parent, protocol.TextOutput{Text: "I will run the tests, and then look at what fails."})
			if s.Tool("Bash", object{"command": "go test ./..."}, output, false); step%7 == 0 {
				spend(s, s.Line(n, cent))
			}
		}
		s.Finish(n, "Done.", s.Line(n, cent))
	}
	return s.Dir()
}

func BenchmarkFold(b *testing.B) {
	for _, cycles := range []int{1000, 10_000} {
		dir := longRun(b, cycles)
		b.Run(fmt.Sprintf("Replay/events=%d", 100*cycles), func(b *testing.B) {
			for b.Loop() {
				must(journal.Replay(dir, nil))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*100*cycles), "ns/event")
		})
		b.Run(fmt.Sprintf("OpenCached/events=%d", 100*cycles), func(b *testing.B) {
			must(journal.Open(dir))
			for b.Loop() {
				must(journal.Open(dir)).State(true)
			}
		})
	}
}

func BenchmarkAppendOneLine(b *testing.B) {
	w := must(journal.OpenWriter(b.TempDir()))
	defer w.Close()
	stream, line := w.Stream(), []byte(strings.Repeat("x", 400)+"\n")
	for b.Loop() {
		must(stream.Write(line))
	}
}
