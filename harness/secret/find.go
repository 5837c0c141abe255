package secret

import (
	"errors"
	"io"
	"slices"
	"strings"
)

// Find returns the sorted names of the variables whose secrets occur in r. If reading fails, it
// returns those found until then with the error.
func (m *Masker) Find(r io.Reader) (names []string, err error) {
	found, err := m.occurring(r)
	for n := range found {
		names = append(names, n.name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Without returns a Masker for those of m's secrets that do not occur in r.
func (m *Masker) Without(r io.Reader) (*Masker, error) {
	found, err := m.occurring(r)
	return finds(slices.DeleteFunc(slices.Clone(m.needles()), func(n needle) bool { return found[n] })).masker(), err
}

func (m *Masker) occurring(r io.Reader) (found map[needle]bool, err error) {
	if m.Empty() {
		return nil, nil
	}
	room := int64(64 << 10)
	if limited, ok := r.(*io.LimitedReader); ok { // most files are far smaller
		room = min(room, max(limited.N, 1))
	}
	var text string
	chunk := make([]byte, room)
	found = map[needle]bool{}
	for err == nil {
		var size int
		size, err = r.Read(chunk)
		text = text[m.undecidedFrom(text):] + string(chunk[:size])
		for _, n := range m.needles() {
			if !n.stock && strings.Contains(text, n.text) {
				found[n] = true
			}
		}
	}
	if errors.Is(err, io.EOF) {
		return found, nil
	}
	return found, err
}
