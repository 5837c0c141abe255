package acp

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// A bill follows the running total that an agent reports for a session. The total outlives the
// process, so it is kept in a file: a resumed session must not be charged for its past again.
type bill struct {
	file        string
	total, turn protocol.Money
}

func openBill(req harness.Request, program, sessionID string) bill {
	name := sha256.Sum256([]byte(program + "\n" + sessionID))
	b := bill{file: filepath.Join(req.StateDir, fmt.Sprintf("acp-%x.cost", name[:12]))}
	if req.Resume != "" { // without a readable file, nothing has been charged
		text, _ := os.ReadFile(b.file)
		b.total, _ = protocol.ParseMoney(string(text))
	}
	return b
}

// advance takes a new total and returns the increment. A total that fell belongs to a counter that started again.
func (b *bill) advance(total protocol.Money) (protocol.Money, error) {
	if total == 0 || total == b.total {
		return 0, nil
	}
	increment := total
	if total > b.total {
		increment -= b.total
	}
	b.total, b.turn = total, min(b.turn+increment, protocol.MaxMoney)
	return increment, os.WriteFile(b.file, []byte(total.Decimal()), 0o600)
}

// charge takes the cost in a usage_update. One in another currency is no signal.
func (f *feed) charge(cost []byte) {
	total, err := protocol.ParseMoney(gjson.GetBytes(cost, "amount").Raw)
	if err != nil || !strings.EqualFold(gjson.GetBytes(cost, "currency").Str, "USD") {
		return
	}
	increment, err := f.bill.advance(total)
	if increment > 0 {
		f.sink.Usage(harness.Usage{Cost: increment})
	}
	if err != nil {
		f.sink.Notice(fmt.Sprintf("a resumed session of %s may be charged twice: %v", f.name, err))
	}
}

// tokensIn reads the usage in the answer to a prompt. Agents differ on whether thoughts are part of the
// output and cached tokens part of the input; the total tells.
func tokensIn(usage gjson.Result) protocol.Tokens {
	const maxCount = 1e12 // far from overflowing a sum
	count := func(name string) int64 { return int64(min(max(usage.Get(name).Num, 0), maxCount)) }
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
