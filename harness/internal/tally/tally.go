// Package tally turns the running total that an agent reports for a session into increments.
package tally

import (
	"fmt"
	"os"

	"example.com/runhost/protocol"
)

// A Tally is the last total seen. An agent's total outlives its process, so the tally is kept in a
// file: a resumed session must not be charged for its past again.
type Tally struct {
	file  string
	total protocol.Money
}

// New returns a tally at zero that is kept in file.
func New(file string) Tally { return Tally{file: file} }

// Resume returns the tally that file holds. If it is unreadable, nothing has been charged.
func Resume(file string) Tally {
	text, _ := os.ReadFile(file)
	total, _ := protocol.ParseMoney(string(text))
	return Tally{file, total}
}

// Advance takes a new total and returns the increment, which is valid beside an error. Zero is no
// signal, and a total that fell belongs to a counter that started again.
func (t *Tally) Advance(total protocol.Money) (protocol.Money, error) {
	if total == 0 || total == t.total {
		return 0, nil
	}
	increment := total
	if total > t.total {
		increment -= t.total
	}
	t.total = total
	if err := os.WriteFile(t.file, []byte(total.Decimal()), 0o600); err != nil {
		return increment, fmt.Errorf("the session's cost so far may be charged again: %w", err)
	}
	return increment, nil
}
