package pi

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

func TestCacheWarmingAndCompactionAreCountedAndStopWithTheTurn(t *testing.T) {
	t.Parallel()
	m := harnesstest.NewMachine(t)
	server := m.Pi(nil)
	// A cache that lives for eleven seconds is warmed after one.
	m.WriteFile(modelsFile, strings.Replace(m.ReadFile(modelsFile), `"id":`, `"promptCache":{"short":11},"id":`, 1))
	m.WriteFile(settingsFile, `{"defaultProvider":"scripted","defaultModel":"test-model","compaction":{"keepRecentTokens":1}}`)
	gate, summaries := m.Gate(), make(chan struct{}, 10)
	full := protocol.Tokens{Input: 125_000, Output: 10}
	turns := harnesstest.Replies(
		reply{Shell: gate.Command, Usage: protocol.Tokens{Input: 100_000, Output: 10}},
		reply{Text: "The context is full.", Usage: full},
	)
	warmings := harnesstest.Replies(reply{Usage: protocol.Tokens{CacheRead: 100_000, Output: 1}}, reply{Hold: make(chan struct{})})
	server.Play(func(req harnesstest.ModelRequest) reply {
		switch {
		case gjson.GetBytes(req.Body, "max_completion_tokens").Int() == 1:
			return warmings(req)
		case len(req.Tools) == 0:
			summaries <- struct{}{}
			return reply{Text: "A summary.", Usage: protocol.Tokens{Input: 7000, Output: 60}}
		}
		return turns(req)
	})
	session, sink := sessiontest.Open(t, Harness{}, m.Request(m.Repo()))

	turn := sessiontest.Begin(t, session, sink, "Fill the context.")
	harnesstest.Eventually(t, "the cache to be warmed", func() bool { return sink.Tokens().CacheRead > 0 })
	gate.Release()
	if got := turn.Outcome().Answer; got != "The context is full." || len(summaries) == 0 {
		t.Errorf("the answer is %q after %d summaries", got, len(summaries))
	}
	served := server.Served()
	if got, price := sink.Tokens(), protocol.Money(served.Input*3000+served.Output*15_000+served.CacheRead*300); got != served || sink.Cost() != price {
		t.Errorf("reported %+v for %s, want %+v for %s", got, sink.Cost().Decimal(), served, price.Decimal())
	}

	before := len(summaries)
	ctx, cancel := context.WithCancel(harnesstest.Context(t))
	defer cancel()
	sink.OnUsage(func(harness.Usage) { cancel() })
	if _, err := session.Turn(ctx, "Fill it again."); !errors.Is(err, context.Canceled) || len(summaries) != before {
		t.Errorf("Turn: %v, with %d more summaries; want it cancelled before any", err, len(summaries)-before)
	}
}
