package budget_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

var (
	inDollars = protocol.Budget{USD: 100 * dollar}
	inTokens  = protocol.Budget{Tokens: 10_000_000}

	priced   = budget.Account{Session: "s1", Agent: "claude", Model: "claude-sonnet-4-6"}
	unpriced = budget.Account{Session: "s1", Agent: "generic", Model: "mystery", Billed: true}

	someTokens = protocol.Tokens{Input: 1000, Output: 100, CacheRead: 10_000, CacheWrite: 2000}
)

func newMeter(t interface{ Fatal(...any) }, b protocol.Budget) *budget.Meter {
	m := budget.NewMeter(plan(t, b), budget.Prices{}, protocol.Spend{})
	m.Begin(1)
	return m
}

func expect(t *testing.T, lines []protocol.LedgerLine, want ...string) {
	t.Helper()
	var got []string
	for _, line := range lines {
		got = append(got, fmt.Sprintf("%s $%s %d", line.Source, line.USD.Decimal(), line.Tokens))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheLadderPricesATurnByItsStrongestSignal(t *testing.T) {
	t.Parallel()
	type turn = []harness.Usage
	guess := harness.Usage{Tokens: protocol.Tokens{Output: 10_000}, Estimated: true}
	ownFallback := protocol.Budget{USD: dollar, FallbackCost: new(3 * cent)}
	for name, c := range map[string]struct {
		budget  protocol.Budget
		account budget.Account
		turn    turn
		want    []string
	}{
		"a reported cost":                        {inDollars, priced, turn{{Tokens: someTokens, Cost: cent}}, []string{"exact $0.01 13100"}},
		"four buckets at four prices":            {inDollars, priced, turn{{Tokens: someTokens}}, []string{"tokens $0.015 13100"}},
		"an unlisted cache price is the input's": {inDollars, unpriced, turn{{Tokens: someTokens}}, []string{"normalized $0.0115 13100"}},
		"an increment's own model":               {inDollars, unpriced, turn{{Model: "claude-haiku-4-5", Tokens: someTokens}}, []string{"tokens $0.005 13100"}},
		"a chosen effort model": {
			protocol.Budget{USD: dollar, EffortModel: "claude-haiku-4-5"}, unpriced, turn{{Tokens: someTokens}}, []string{"normalized $0.005 13100"},
		},
		"a line for each rung": {
			inDollars, priced, turn{{Tokens: someTokens}, {Cost: cent}, {Tokens: someTokens}}, []string{"tokens $0.03 26200", "exact $0.01 0"},
		},
		"the whole turn's cost replaces the rest": {
			inDollars, priced, turn{{Tokens: someTokens}, {Cost: dollar}, {Cost: cent, WholeTurn: true}, {Tokens: someTokens}}, []string{"exact $0.01 26200"},
		},
		"a whole turn at no cost replaces nothing": {inDollars, priced, turn{{Tokens: someTokens}, {WholeTurn: true}}, []string{"tokens $0.015 13100"}},
		"an estimate":                              {inDollars, unpriced, turn{guess}, []string{"estimate $0.15 10000"}},
		"an estimate is at least a cent":           {inDollars, unpriced, turn{{Tokens: protocol.Tokens{Output: 1}, Estimated: true}}, []string{"estimate $0.01 1"}},
		"a real signal replaces an estimate":       {inDollars, unpriced, turn{guess, {Cost: 1}, guess}, []string{"exact $0.000000001 0"}},
		"a chosen fallback beats a blind estimate": {ownFallback, unpriced, turn{guess}, []string{"fallback $0.03 0"}},
		"but not one at the model's price":         {ownFallback, priced, turn{guess}, []string{"estimate $0.15 10000"}},
		"no signal":                                {inDollars, priced, turn{{}}, []string{"fallback $0.1 0"}},
		"negative counts are no signal":            {inDollars, priced, turn{{Tokens: protocol.Tokens{Input: -5}, Cost: -dollar}}, []string{"fallback $0.1 0"}},
		"a free fallback": {
			protocol.Budget{USD: dollar, FallbackCost: new(protocol.Money), MaxCycles: 1}, unpriced, turn{guess}, []string{"fallback $0 0"},
		},
		"no signal, in tokens":   {inTokens, priced, nil, []string{"fallback $0.1 10000"}},
		"a bare cost, in tokens": {inTokens, priced, turn{{Cost: 5 * cent}}, []string{"exact $0.05 20000"}},
		"a bare cost, with chosen fallback tokens": {
			protocol.Budget{Tokens: 1000, FallbackTokens: new(int64(7))}, priced, turn{{Cost: cent}}, []string{"exact $0.01 0", "fallback $0 7"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMeter(t, c.budget)
			for _, usage := range c.turn {
				m.Record(c.account, usage)
			}
			m.EndTurn(c.account, true)
			expect(t, m.Settle(), c.want...)
		})
	}
}

func TestAWholeTurnReplacesOnlyItsOwnTurn(t *testing.T) {
	t.Parallel()
	m := newMeter(t, inDollars)
	m.Record(priced, harness.Usage{Tokens: someTokens})
	if lines := m.EndTurn(priced, true); lines != nil {
		t.Errorf("nothing changed, yet got %+v", lines)
	}
	expect(t, m.Record(priced, harness.Usage{Tokens: someTokens}), "tokens $0.03 26200")
	expect(t, m.Record(priced, harness.Usage{Cost: cent, WholeTurn: true}), "tokens $0.015 13100", "exact $0.01 13100")
}

func TestTheFallbackIsChargedOnceInACycle(t *testing.T) {
	t.Parallel()
	m := newMeter(t, inDollars)
	for cycle := 1; cycle <= 2; cycle++ {
		m.Begin(cycle)
		expect(t, m.EndTurn(unpriced, true), "fallback $0.1 0")
		expect(t, m.EndTurn(unpriced, true))
		want := protocol.LedgerLine{Cycle: cycle, Session: "s1", Agent: "generic", Model: "mystery", USD: 10 * cent, Source: protocol.RungFallback, Billed: true}
		if got := m.Settle(); !slices.Equal(got, []protocol.LedgerLine{want}) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestARefusedTurnCostsOnlyWhatWasReported(t *testing.T) {
	t.Parallel()
	m := newMeter(t, inDollars)
	m.Record(unpriced, harness.Usage{Tokens: someTokens, Estimated: true})
	if lines := m.EndTurn(unpriced, false); lines == nil || len(lines) > 0 {
		t.Errorf("the estimate should be withdrawn, got %+v", lines)
	}
	if lines := m.Settle(); lines == nil || len(lines) > 0 || m.Spend() != (protocol.Spend{}) {
		t.Errorf("got %+v and %+v", lines, m.Spend())
	}
	m.Record(unpriced, harness.Usage{Cost: cent})
	m.EndTurn(unpriced, false)
	expect(t, m.Settle(), "exact $0.01 0")
}

func TestSessionsShareOneTotalAndBillsStayApart(t *testing.T) {
	t.Parallel()
	m := budget.NewMeter(plan(t, inDollars), budget.Prices{}, protocol.Spend{SpentUSD: dollar, SpentTokens: 5, PaidUSD: cent})
	extraUsage, child := priced, priced
	extraUsage.Billed, child.Session = true, "s2"
	m.Record(priced, harness.Usage{Cost: 2 * cent})
	m.Record(extraUsage, harness.Usage{Cost: 3 * cent})
	expect(t, m.Record(child, harness.Usage{Cost: 4 * cent}), "exact $0.04 0")
	if want := (protocol.Spend{SpentUSD: 109 * cent, SpentTokens: 5, PaidUSD: 4 * cent}); m.Spend() != want {
		t.Errorf("got %+v", m.Spend())
	}
	expect(t, m.Settle(), "exact $0.02 0", "exact $0.03 0", "exact $0.04 0")
}

func TestUsageBetweenCyclesJoinsTheNext(t *testing.T) {
	t.Parallel()
	m := newMeter(t, inDollars)
	m.Settle()
	m.Record(priced, harness.Usage{Cost: cent})
	m.Begin(2)
	if got := m.Settle(); len(got) != 1 || got[0].Cycle != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestAbsurdCountsEndTheBudgetInsteadOfOverflowing(t *testing.T) {
	t.Parallel()
	const most = math.MaxInt64
	m := newMeter(t, inDollars)
	for i := range 20 {
		account := budget.Account{Session: strconv.Itoa(i), Billed: true}
		m.Record(account, harness.Usage{Tokens: protocol.Tokens{Input: most, Output: most, CacheRead: most, CacheWrite: most}})
		m.Record(account, harness.Usage{Cost: most})
	}
	if want := (protocol.Spend{SpentUSD: protocol.MaxMoney, SpentTokens: budget.MaxTokens, PaidUSD: protocol.MaxMoney}); m.Spend() != want {
		t.Errorf("got %+v", m.Spend())
	}
}

func BenchmarkRecord(b *testing.B) {
	for _, sessions := range []int{1, 10_000} {
		b.Run(strconv.Itoa(sessions), func(b *testing.B) {
			m := newMeter(b, inDollars)
			for i := range sessions {
				m.Record(budget.Account{Session: strconv.Itoa(i)}, harness.Usage{Cost: 1})
			}
			for b.Loop() {
				m.Record(priced, harness.Usage{Tokens: someTokens})
			}
		})
	}
}
