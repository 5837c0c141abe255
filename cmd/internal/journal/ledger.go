package journal

import (
	"maps"
	"slices"

	"example.com/runhost/protocol"
)

// provisional is what each session has spent in the open cycle. It is charged only if the
// Attempt ends before the cycle's own ledger arrives.
type provisional map[string][]protocol.LedgerLine

// update replaces the lines of the sessions that lines name.
func (p provisional) update(lines []protocol.LedgerLine) {
	for _, line := range lines {
		delete(p, line.Session)
	}
	for _, line := range lines {
		p[line.Session] = append(p[line.Session], line)
	}
}

func (p provisional) addTo(spend protocol.Spend) protocol.Spend {
	for _, lines := range p {
		spend = spend.Plus(lines...)
	}
	return spend
}

// lines returns every line, in an order that each fold of the journal repeats.
func (p provisional) lines() []protocol.LedgerLine {
	var all []protocol.LedgerLine
	for _, session := range slices.Sorted(maps.Keys(p)) {
		all = append(all, p[session]...)
	}
	return all
}
