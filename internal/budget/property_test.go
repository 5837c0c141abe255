package budget_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

// dice draws the inputs of one seeded run.
type dice struct {
	*rand.Rand
	absurd bool // counts may be negative, or near the limit of an integer
}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) count(most int64) int64 {
	if d.absurd && d.IntN(20) == 0 {
		return pick[int64](d, math.MaxInt64, math.MinInt64, -1, budget.MaxTokens)
	}
	return pick(d, 0, 1, d.Int64N(most))
}

func (d dice) budget() protocol.Budget {
	b := pick(d, protocol.Budget{USD: 1 + protocol.Money(d.Int64N(int64(2*dollar)))}, protocol.Budget{Tokens: 1 + d.Int64N(500_000)})
	b.OveragePercent = pick(d, nil, new(0.0), new(d.Float64()))
	b.CompletionThresholdPercent = pick(d, 0, d.Float64())
	b.EffortModel = pick(d, "", "claude-haiku-4-5")
	b.FallbackCost, b.FallbackTokens = pick(d, nil, new(cent)), pick(d, nil, new(int64(2000)))
	return b
}

func (d dice) account() budget.Account {
	return budget.Account{Session: strconv.Itoa(d.IntN(3)), Model: pick(d, "", "mystery", "gpt-5.5"), Billed: pick(d, false, true)}
}

func (d dice) usage() harness.Usage {
	return harness.Usage{
		Tokens:    pick(d, protocol.Tokens{}, protocol.Tokens{Input: d.count(5000), Output: d.count(2000), CacheRead: d.count(20_000), CacheWrite: d.count(5000)}),
		Cost:      pick(d, 0, protocol.Money(d.count(int64(10*cent)))),
		WholeTurn: d.IntN(4) == 0,
		Late:      d.IntN(4) == 0,
		Estimated: d.IntN(4) == 0,
	}
}

// cycle plays turns of several sessions, one of which works, and returns the settled ledger.
func (d dice) cycle(t *testing.T, m *budget.Meter) []protocol.LedgerLine {
	settled := m.Spend()
	live := make(map[string][]protocol.LedgerLine)
	for range d.IntN(8) {
		account := d.account()
		if d.IntN(3) > 0 {
			live[account.Session] = m.Record(account, d.usage())
		} else if lines := m.EndTurn(account, pick(d, false, true)); lines != nil {
			live[account.Session] = lines
		}
		replayed := settled
		for _, lines := range live {
			replayed = replayed.Plus(lines...)
		}
		if replayed != m.Spend() {
			t.Fatalf("the provisional lines sum to %+v, the meter to %+v", replayed, m.Spend())
		}
	}
	m.EndTurn(d.account(), true)
	return m.Settle()
}

func TestSettledSpendRisesMatchesItsLedgerAndEndsEveryBudget(t *testing.T) {
	t.Parallel()
	for seed := range uint64(300) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 0)), seed%4 == 0}
			b := d.budget()
			p, m := plan(t, b), newMeter(t, b)
			var total protocol.Spend
			for cycle := 1; cycle <= 1000; cycle++ {
				m.Begin(cycle)
				before, ledger := total, d.cycle(t, m)
				for _, line := range ledger {
					if buckets := line.Buckets.Total(); line.USD < 0 || buckets < 0 || buckets > line.Tokens || line.Cycle != cycle {
						t.Fatalf("cycle %d has the line %+v", cycle, line)
					}
				}
				switch total = total.Plus(ledger...); {
				case total != m.Spend():
					t.Fatalf("the ledger sums to %+v, the meter to %+v", total, m.Spend())
				case total.SpentUSD > protocol.MaxMoney || total.SpentTokens > budget.MaxTokens || total.PaidUSD > total.SpentUSD:
					t.Fatalf("the totals %+v are out of range", total)
				case p.Used(total).Value <= p.Used(before).Value:
					t.Fatalf("a cycle that worked went from %+v to %+v", before, total)
				}
				if _, ends := p.Decide(total, cycle, 0); ends {
					return
				}
			}
			t.Fatalf("%+v never ended", b)
		})
	}
}
