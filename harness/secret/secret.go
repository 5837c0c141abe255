// Package secret keeps credentials out of text, JSON and logs, and finds them in files.
//
// A [Masker] is a set of secrets, each of which is found as it is and as JSON spells it. It lives only in memory.
package secret

import (
	"slices"
	"strings"
	"sync/atomic"
)

// marker stands in for a secret. It needs no escaping in JSON.
const marker = "[masked]"

// A Masker replaces secrets with "[masked]". It is safe for concurrent use. A nil *Masker masks nothing.
type Masker struct {
	all atomic.Pointer[[]needle] // replaced as a whole, so that readers need no lock
}

// A needle is one spelling of one secret.
type needle struct {
	name        string // of the variable or the setting
	text        string
	replacement string
	stock       bool // a default that everybody knows, so no file is blamed for it
}

// New returns a Masker for the secrets among environ's NAME=value pairs. The variables in
// also count as named like secrets.
func New(environ []string, also ...string) *Masker {
	var found finds
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		found.variable(name, name, value, namedLikeSecret(name) || slices.Contains(also, name))
	}
	return found.masker()
}

// Given returns a Masker for variables that were chosen for an agent. Among those, a value that looks like a key is a
// secret under any name.
func Given(environ []string) *Masker {
	var found finds
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		found.variable(name, name, value, namedLikeSecret(name) || looksLikeKey(value))
	}
	return found.masker()
}

// Add takes in the secrets of others, and returns m. Streams that are under way mask them from then on.
func (m *Masker) Add(others ...*Masker) *Masker {
	for {
		before := m.all.Load()
		all := finds(slices.Clone(m.needles()))
		for _, other := range others {
			all = append(all, other.needles()...)
		}
		if m.all.CompareAndSwap(before, all.masker().all.Load()) {
			return m
		}
	}
}

// Text returns text with every secret masked. Secrets that overlap share one marker.
func (m *Masker) Text(text string) string {
	if m.Empty() {
		return text
	}
	masked, _ := m.mask(text, 0, len(text))
	return masked
}

// Empty reports whether m has no secret.
func (m *Masker) Empty() bool { return len(m.needles()) == 0 }

func (m *Masker) needles() []needle {
	if m != nil {
		if all := m.all.Load(); all != nil {
			return *all
		}
	}
	return nil
}

// mask returns text[:limit] with the secrets that start there masked. The first hidden bytes lie
// under a marker that was written earlier; overhang says the same of the bytes from limit on.
func (m *Masker) mask(text string, hidden, limit int) (masked string, overhang int) {
	var out strings.Builder
	done := hidden
	needles := m.needles()
	next := make([]int, 0, 16) // where each needle occurs next
	for _, n := range needles {
		next = append(next, indexFrom(text, n.text, 0))
	}
	for {
		start := slices.Min(next)
		if start >= limit {
			break
		}
		i := slices.Index(next, start)
		n := &needles[i]
		if start >= done {
			out.WriteString(text[done:start])
			out.WriteString(n.replacement)
		}
		done = max(done, start+len(n.text))
		next[i] = indexFrom(text, n.text, start+1)
	}
	rest := text[min(done, limit):limit]
	if out.Len() > 0 {
		out.WriteString(rest)
		rest = out.String()
	}
	return rest, max(done-limit, 0)
}

// indexFrom returns the first place of sub at or after from, or len(text) if there is none.
func indexFrom(text, sub string, from int) int {
	if i := strings.Index(text[from:], sub); i >= 0 {
		return from + i
	}
	return len(text)
}
