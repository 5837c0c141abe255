// Package fuzztest holds what the adapters' fuzz tests share.
package fuzztest

import (
	"encoding/json"
	"iter"
	"log/slog"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

// Request returns a request for every kind of event, and for no log.
func Request() harness.Request {
	return harness.Request{Access: harness.Write, Deltas: true, Log: slog.New(slog.DiscardHandler)}
}

// EndedLink returns the link of a CLI that is gone, so that a session's replies go nowhere.
func EndedLink(f *testing.F) *link.Link {
	f.Helper()
	m := harnesstest.NewMachine(f)
	l, err := link.Start(m.Request(m.Home), link.Discard, link.CLI{Argv: []string{"true"}, Env: m.Env()})
	if err != nil {
		f.Fatal(err)
	}
	l.Close(f.Context())
	return l
}

// Messages yields the lines of stream that a link would pass on.
func Messages(stream string) iter.Seq[[]byte] {
	return link.Messages(strings.NewReader(stream), "the fuzzer", link.Discard)
}

// WantWellFormed fails the test if an event cannot be written, or an increment is negative or absurd.
func WantWellFormed(t *testing.T, sink *sessiontest.Sink) {
	t.Helper()
	if _, err := json.Marshal(sink.Events()); err != nil {
		t.Errorf("an event cannot be written: %v", err)
	}
	for _, usage := range sink.Usages() {
		n := usage.Tokens
		if min(n.Input, n.Output, n.CacheRead, n.CacheWrite, int64(usage.Cost)) < 0 || max(n.Input, n.Output, n.CacheRead, n.CacheWrite) > link.MaxTokens {
			t.Errorf("an increment is %+v", usage)
		}
	}
}

// WantCallsFinished fails the test unless as many tool calls finished as started.
func WantCallsFinished(t *testing.T, sink *sessiontest.Sink) {
	t.Helper()
	started, finished := sessiontest.EventsOf[protocol.ToolStarted](sink), sessiontest.EventsOf[protocol.ToolFinished](sink)
	if len(started) != len(finished) {
		t.Errorf("%d calls started and %d finished", len(started), len(finished))
	}
}
