// Package budget accounts for effort and decides when a run has spent enough.
//
// A [Plan] holds a budget's limits and its stop rule. A [Meter] turns what agents report into
// ledger lines, at [Prices]. Nothing here reads a clock or does I/O.
package budget

import (
	"encoding/json"
	"math/bits"
	"strconv"
	"strings"

	"example.com/runhost/protocol"
)

// MaxTokens is the largest count of tokens. Totals stop there, as dollars do at
// [protocol.MaxMoney], so that they can be added without overflow and stay exact in JSON.
const MaxTokens = 1_000_000_000_000_000

// Unit is what a budget counts.
type Unit string

// The units.
const (
	USD    Unit = "usd"
	Tokens Unit = "tokens"
)

// Amount is a quantity of effort.
type Amount struct {
	Unit  Unit
	Value int64 // nano-dollars or tokens
}

// Number returns the exact number of dollars or tokens.
func (a Amount) Number() json.Number {
	if a.Unit == Tokens {
		return json.Number(strconv.FormatInt(a.Value, 10))
	}
	return json.Number(protocol.Money(a.Value).Decimal())
}

// String rounds a for people: "$3.20" or "120k tokens".
func (a Amount) String() string {
	switch {
	case a.Unit != Tokens:
		return protocol.Money(a.Value).String()
	case a.Value == 1:
		return "1 token"
	case a.Value < 1000:
		return string(a.Number()) + " tokens"
	}
	size, decimals, suffix := 1e9, 2, "B"
	switch {
	case a.Value < 999_950:
		size, decimals, suffix = 1e3, 1, "k"
	case a.Value < 999_995_000:
		size, suffix = 1e6, "M"
	}
	digits := strconv.FormatFloat(float64(a.Value)/size, 'f', decimals, 64)
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".") + suffix + " tokens"
}

// scale returns n × mul / div, rounded up, or ceiling if that is less. No argument is negative.
func scale(n, mul, div, ceiling int64) int64 {
	hi, lo := bits.Mul64(uint64(n), uint64(mul))
	if hi >= uint64(div) {
		return ceiling
	}
	quotient, rest := bits.Div64(hi, lo, uint64(div))
	if quotient >= uint64(ceiling) {
		return ceiling
	}
	return int64(quotient + min(rest, 1))
}

func clamp[N ~int64](n, ceiling N) N { return min(max(n, 0), ceiling) }

// fit cuts the buckets, in order, so that they hold at most room tokens together.
func fit(t protocol.Tokens, room int64) protocol.Tokens {
	for _, bucket := range []*int64{&t.Input, &t.Output, &t.CacheRead, &t.CacheWrite} {
		*bucket = clamp(*bucket, room)
		room -= *bucket
	}
	return t
}
