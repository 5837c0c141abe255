package acp

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/tally"
	"example.com/runhost/protocol"
)

// openTally returns what a session has been charged. Its id is the agent's choice, and no safe name for a file.
func openTally(req harness.Request, program, sessionID string) tally.Tally {
	name := sha256.Sum256([]byte(program + "\n" + sessionID))
	file := filepath.Join(req.StateDir, fmt.Sprintf("acp-%x.cost", name[:12]))
	if req.Resume == "" {
		return tally.New(file)
	}
	return tally.Resume(file)
}

// charge takes the cost in a usage_update. One in another currency is no signal.
func (f *feed) charge(cost []byte) {
	total, err := protocol.ParseMoney(gjson.GetBytes(cost, "amount").Raw)
	if err != nil || !strings.EqualFold(gjson.GetBytes(cost, "currency").Str, "USD") {
		return
	}
	increment, err := f.charged.Advance(total)
	if increment > 0 {
		f.turnCost = min(f.turnCost+increment, protocol.MaxMoney)
		f.sink.Usage(harness.Usage{Cost: increment})
	}
	if err != nil {
		f.sink.Notice(err.Error())
	}
}

// tokensIn reads the usage in the answer to a prompt. Agents differ on whether thoughts are part of the
// output and cached tokens part of the input; the total tells.
func tokensIn(usage gjson.Result) protocol.Tokens {
	count := func(name string) int64 { return link.Tokens(usage, name) }
	t := protocol.Tokens{
		Input: count("inputTokens"), Output: count("outputTokens"),
		CacheRead: count("cachedReadTokens"), CacheWrite: count("cachedWriteTokens"),
	}
	total := count("totalTokens")
	switch excess := t.Total() - total; {
	case total == 0:
	case excess > 0:
		t.Input -= min(excess, t.CacheRead+t.CacheWrite, t.Input)
	default:
		t.Output += min(-excess, count("thoughtTokens"))
	}
	return t
}
