package budget_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

func plan(t interface{ Fatal(...any) }, b protocol.Budget) budget.Plan {
	p, err := budget.NewPlan(&b, budget.Prices{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func spent(usd protocol.Money) protocol.Spend { return protocol.Spend{SpentUSD: usd} }

func TestABadBudgetIsRefusedByTheNameOfItsOption(t *testing.T) {
	t.Parallel()
	for want, b := range map[string]protocol.Budget{
		"is zero":                          {},
		"both usd and tokens":              {USD: dollar, Tokens: 1},
		"usd is -$1.00":                    {USD: -dollar},
		"tokens is 9223372036854775807":    {Tokens: math.MaxInt64},
		"overagePercent is 25":             {USD: dollar, OveragePercent: new(25.0)},
		"completionThresholdPercent is Na": {USD: dollar, CompletionThresholdPercent: math.NaN()},
		"overageTokens cannot":             {USD: dollar, OverageTokens: 1},
		"completionThresholdTokens cannot": {USD: dollar, CompletionThresholdTokens: 1},
		"overageUsd cannot":                {Tokens: 1, OverageUSD: 1},
		"completionThresholdUsd cannot":    {Tokens: 1, CompletionThresholdUSD: 1},
		"fallbackCost is 0":                {USD: dollar, FallbackCost: new(protocol.Money)},
		"fallbackTokens is 0":              {Tokens: 1, FallbackTokens: new(int64)},
		"maxCycles is -1":                  {USD: dollar, MaxCycles: -1},
		`effortModel "gpt-5-4"`:            {USD: dollar, EffortModel: "gpt-5-4"},
	} {
		if _, err := budget.NewPlan(&b, budget.Prices{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheHardLimit(t *testing.T) {
	t.Parallel()
	for want, b := range map[json.Number]protocol.Budget{
		"11":         {USD: 10 * dollar},
		"12.5":       {USD: 10 * dollar, OveragePercent: new(0.25)},
		"10":         {USD: 10 * dollar, OveragePercent: new(0.0)},
		"10.01":      {USD: 10 * dollar, OveragePercent: new(0.25), OverageUSD: cent},
		"0.321":      {USD: 30 * cent, OveragePercent: new(0.07)},
		"550000":     {Tokens: 500_000},
		"500007":     {Tokens: 500_000, OverageTokens: 7},
		"1000000000": {USD: protocol.MaxMoney, OverageUSD: protocol.MaxMoney},
	} {
		if got := plan(t, b).HardLimit().Number(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTheStopRuleGoesInOrder(t *testing.T) {
	t.Parallel()
	p := plan(t, protocol.Budget{USD: 30 * dollar, CompletionThresholdPercent: 0.1, CompletionThresholdUSD: dollar, MaxCycles: 5, MaxIdleCycles: 2})
	for _, c := range []struct {
		usd          protocol.Money
		cycles, idle int
		want         protocol.Status
		level        budget.Level
	}{
		{33*dollar + 1, 5, 2, protocol.StatusOverage, budget.Over},
		{33 * dollar, 5, 2, protocol.StatusCompleted, budget.WrapUp},
		{30 * dollar, 5, 2, protocol.StatusCompleted, budget.WrapUp},
		{30*dollar - 1, 5, 2, protocol.StatusCloseEnough, budget.Within},
		{27 * dollar, 5, 2, protocol.StatusCloseEnough, budget.Within},
		{27*dollar - 1, 5, 2, protocol.StatusMaxIterations, budget.Within},
		{dollar, 4, 2, protocol.StatusNoProgress, budget.Within},
		{dollar, 4, 1, "", budget.Within},
	} {
		status, ends := p.Decide(spent(c.usd), c.cycles, c.idle)
		if level := p.Level(spent(c.usd)); status != c.want || ends != (c.want != "") || level != c.level {
			t.Errorf("%+v: got %q, %v at level %d", c, status, ends, level)
		}
	}
}

func TestOnlyTheBudgetEndsARunByDefault(t *testing.T) {
	t.Parallel()
	p := plan(t, protocol.Budget{Tokens: 1000})
	if status, ends := p.Decide(protocol.Spend{SpentUSD: protocol.MaxMoney, SpentTokens: 999}, 1e6, 1e6); ends {
		t.Errorf("ended as %s", status)
	}
	if p.PaidCapReached(protocol.Spend{PaidUSD: protocol.MaxMoney}) || p.AllowExtraUsage() {
		t.Error("an option is on by default")
	}
}

func TestAThresholdAboveTheBudgetStillAllowsOneCycle(t *testing.T) {
	t.Parallel()
	if status, ends := plan(t, protocol.Budget{USD: cent, CompletionThresholdUSD: dollar}).Decide(protocol.Spend{}, 0, 0); ends {
		t.Errorf("ended as %s", status)
	}
}

func TestNoBudgetIsOneCycleWithNoLimit(t *testing.T) {
	t.Parallel()
	p, err := budget.NewPlan(nil, budget.Prices{})
	if err != nil || p.Limited() || p.Level(spent(protocol.MaxMoney)) != budget.Within || p.Hint(spent(0)) != "" {
		t.Fatalf("got %+v, %v", p, err)
	}
	if _, ends := p.Decide(spent(0), 0, 0); ends {
		t.Error("ended before its cycle")
	}
	if status, _ := p.Decide(spent(dollar), 1, 0); status != protocol.StatusCompleted {
		t.Errorf("ended as %q", status)
	}
}

func TestThePaidCapCountsOnlyBilledDollars(t *testing.T) {
	t.Parallel()
	p := plan(t, protocol.Budget{USD: 50 * dollar, MaxPaidUSD: new(dollar)})
	if p.PaidCapReached(protocol.Spend{SpentUSD: 9 * dollar, PaidUSD: dollar - 1}) || !p.PaidCapReached(protocol.Spend{SpentUSD: dollar, PaidUSD: dollar}) {
		t.Error("the cap is not reached at exactly $1 billed")
	}
}

func TestTheLiveFile(t *testing.T) {
	t.Parallel()
	spend := protocol.Spend{SpentUSD: 320 * cent, SpentTokens: 120_000}
	const totals = `"cycle":2,"spentUsd":3.2,"spentTokens":120000,"paidUsd":0}`
	for want, p := range map[string]budget.Plan{
		`{"unit":"usd","budget":10,"spent":3.2,"remaining":6.8,"hardLimit":11,"closeEnoughThreshold":0.5,"suggestedSlice":2.5,"wrapUp":false,`:        plan(t, protocol.Budget{USD: 10 * dollar, CompletionThresholdPercent: 0.05}),
		`{"unit":"tokens","budget":100000,"spent":120000,"remaining":0,"hardLimit":110000,"closeEnoughThreshold":0,"suggestedSlice":0,"wrapUp":true,`: plan(t, protocol.Budget{Tokens: 100_000}),
		`{"unit":"usd","spent":3.2,"wrapUp":false,`: {},
	} {
		if got, err := json.Marshal(p.Live(spend, 2)); err != nil || string(got) != want+totals {
			t.Errorf("got %s, %v\nwant %s", got, err, want+totals)
		}
	}
	if got := plan(t, protocol.Budget{USD: 10 * dollar, MaxCycles: 1}).Hint(spend); got != "6.8" {
		t.Errorf("the only cycle should get all that remains, not %s", got)
	}
}

func TestTokensAreRoundedForPeople(t *testing.T) {
	t.Parallel()
	for count, want := range map[int64]string{
		0: "0 tokens", 1: "1 token", 999: "999 tokens", 1000: "1k tokens", 120_000: "120k tokens", 12_345: "12.3k tokens",
		999_999: "1M tokens", 1_250_000: "1.25M tokens", 20_000_000_000: "20B tokens",
	} {
		if got := (budget.Amount{Unit: budget.Tokens, Value: count}).String(); got != want {
			t.Errorf("%d: got %q, want %q", count, got, want)
		}
	}
}
