package budget

import (
	"cmp"
	_ "embed" // for the table
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

const million = 1_000_000

// usable reports whether p is a signal. A free model would never spend a budget.
func usable(p harness.Price) bool { return p.Input > 0 && p.Output > 0 }

// costOf prices tokens, rounding up.
func costOf(t protocol.Tokens, p harness.Price) protocol.Money {
	bucket := func(count int64, price protocol.Money) protocol.Money {
		return protocol.Money(scale(count, int64(cmp.Or(max(price, 0), p.Input)), million, int64(protocol.MaxMoney)))
	}
	return min(protocol.MaxMoney, bucket(t.Input, p.Input)+bucket(t.Output, p.Output)+
		bucket(t.CacheRead, p.CacheRead)+bucket(t.CacheWrite, p.CacheWrite))
}

// Prices is an immutable price list. The zero value holds the embedded table.
type Prices struct {
	byModel map[string]harness.Price // by lower-case name; nil: the embedded table
}

//go:embed prices.txt
var tableText string

var table = sync.OnceValue(func() map[string]harness.Price {
	byModel := make(map[string]harness.Price)
	for line := range strings.Lines(tableText) {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		price := harness.Price{Model: fields[0], Source: "built-in"}
		for i, column := range []*protocol.Money{&price.Input, &price.Output, &price.CacheRead, &price.CacheWrite} {
			var err error
			if *column, err = protocol.ParseMoney(fields[1+i]); err != nil {
				panic(fmt.Sprintf("prices.txt: %s: %v", price.Model, err))
			}
		}
		byModel[price.Model] = price
	}
	return byModel
})

func (p Prices) all() map[string]harness.Price {
	if p.byModel == nil {
		return table()
	}
	return p.byModel
}

// With returns p with a catalog's entries added. Each replaces an entry of the same name,
// unless that would leave a priced model without a price.
func (p Prices) With(entries []harness.Price) Prices {
	if len(entries) == 0 {
		return p // a launch need not parse the table
	}
	byModel := maps.Clone(p.all())
	for _, entry := range entries {
		if name := strings.ToLower(entry.Model); usable(entry) || !usable(byModel[name]) {
			byModel[name] = entry
		}
	}
	return Prices{byModel}
}

var (
	// providerPrefixes may stand, in this order, before the name under which a model is listed.
	providerPrefixes = []string{"openrouter/", "openai/", "openai-codex/", "anthropic/"}

	snapshotDate = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-20\d\d(\d{4}|-\d\d-\d\d)$`) })
)

// Lookup returns a model's price. The name must match exactly, but for its case, a known
// provider's prefix and the date of a snapshot. A model that is listed as free has no price.
func (p Prices) Lookup(model string) (harness.Price, bool) {
	name := strings.ToLower(model)
	if price, ok := p.listed(name); ok {
		return price, usable(price)
	}
	price, _ := p.listed(snapshotDate().ReplaceAllString(name, ""))
	return price, usable(price)
}

func (p Prices) listed(name string) (harness.Price, bool) {
	price, ok := p.all()[name]
	for _, prefix := range providerPrefixes {
		if rest, cut := strings.CutPrefix(name, prefix); cut && !ok {
			name = rest
			price, ok = p.all()[name]
		}
	}
	return price, ok
}

// Search returns, sorted by name, the models whose names hold every word of query, and the
// one that [Prices.Lookup] finds for it.
func (p Prices) Search(query string) []harness.Price {
	words := strings.Fields(strings.ToLower(query))
	exact, priced := p.Lookup(strings.TrimSpace(query))
	found := []harness.Price{}
	for name, price := range p.all() {
		missing := slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(name, word) })
		if !missing || priced && price == exact {
			found = append(found, price)
		}
	}
	slices.SortFunc(found, func(a, b harness.Price) int { return cmp.Compare(a.Model, b.Model) })
	return found
}
