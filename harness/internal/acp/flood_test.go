package acp_test

import (
	"crypto/sha256"
	"hash"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

// A tap hands events to a function, and keeps none.
type tap struct {
	sessiontest.Sink
	event func(protocol.Event)
}

func (s *tap) Event(event protocol.Event) { s.event(event) }

func openFlood(t testing.TB, chunks, repeats int, event func(protocol.Event)) harness.Session {
	m := harnesstest.NewMachine(t)
	req := m.Request(m.Dir())
	req.Deltas = true
	session, err := row(m.Fake("flood-agent"), strconv.Itoa(chunks), strconv.Itoa(repeats)).Open(t.Context(), req, &tap{event: event})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { sessiontest.Close(t, session) })
	return session
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// It measures the heap, so it does not run in parallel.
func TestALongMessageIsRelayedWholeInPiecesAndNeverHeld(t *testing.T) {
	const unit, units = "a line with \"quotes\", a \\, \x01, é and 😀, and then some more plain text\n", 100_000
	want := sha256.New()
	for range units {
		_, _ = io.WriteString(want, unit)
	}
	for _, chunks := range []int{1, 5000} {
		outputs, deltas, pieces, before := sha256.New(), sha256.New(), 0, liveHeap()
		take := func(sum hash.Hash, text string) {
			if _, _ = io.WriteString(sum, text); len(text) > 64<<10 || !utf8.ValidString(text) {
				t.Errorf("a piece has %d bytes, or half a character", len(text))
			}
		}
		session := openFlood(t, chunks, units/chunks, func(event protocol.Event) {
			switch e := event.(type) {
			case protocol.TextDelta:
				take(deltas, e.Text)
			case protocol.TextOutput:
				take(outputs, e.Text)
				if pieces++; pieces == 100 && runtime.GOOS == "linux" && liveHeap()-before > 4<<20 {
					t.Errorf("the heap grew by %d bytes", liveHeap()-before)
				}
			}
		})
		answer := sessiontest.Answer(t, session, unit)
		if sum := string(want.Sum(nil)); string(outputs.Sum(nil)) != sum || string(deltas.Sum(nil)) != sum {
			t.Errorf("the text of %d chunks was changed", chunks)
		}
		if !strings.HasPrefix(answer, unit) || !strings.Contains(answer, "bytes left out]") || len(answer) > 2<<20 {
			t.Errorf("the answer has %d bytes", len(answer))
		}
	}
}

func BenchmarkRelay(b *testing.B) {
	const chunks = 100_000
	session := openFlood(b, chunks, 200, func(protocol.Event) {})
	for b.Loop() {
		sessiontest.Answer(b, session, "x")
	}
	b.ReportMetric(float64(b.N*chunks)/b.Elapsed().Seconds(), "chunks/s")
}

func BenchmarkLineOf50MB(b *testing.B) {
	session := openFlood(b, 1, 1_000_000, func(protocol.Event) {})
	for b.Loop() {
		sessiontest.Answer(b, session, strings.Repeat("x", 48)+"\n")
	}
}
