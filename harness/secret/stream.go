package secret

import (
	"io"
	"strings"
)

// A Stream masks text that arrives in chunks. Wherever the cuts fall, its results add up to what
// [Masker.Text] makes of the whole. It is not safe for concurrent use.
type Stream struct {
	masker *Masker
	held   string // the end of the input, which could begin a secret
	hidden int    // how many bytes of held lie under the last marker
}

// Stream starts a new stream.
func (m *Masker) Stream() *Stream { return &Stream{masker: m} }

// Next takes a chunk and returns the text that is now safe to show.
func (s *Stream) Next(chunk string) string {
	if s.masker.Empty() {
		return chunk
	}
	text := s.held + chunk
	limit := s.masker.undecidedFrom(text)
	masked, overhang := s.masker.mask(text, s.hidden, limit)
	s.held, s.hidden = strings.Clone(text[limit:]), overhang
	return masked
}

// Flush returns what was held back, and readies the stream for new text.
func (s *Stream) Flush() string {
	if s.held == "" {
		return ""
	}
	masked, _ := s.masker.mask(s.held, s.hidden, len(s.held))
	s.held, s.hidden = "", 0
	return masked
}

// undecidedFrom returns the start of the longest suffix of text that more input could turn into a secret.
func (m *Masker) undecidedFrom(text string) int {
	from := len(text)
	for _, n := range m.needles() {
		for i := max(len(text)-len(n.text)+1, 0); i < from; i++ {
			if text[i] == n.text[0] && strings.HasPrefix(n.text, text[i:]) {
				from = i
			}
		}
	}
	return from
}

// Writer returns a writer that masks what it passes to w. Its Close writes what was held back
// and leaves w open.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &writer{w, m.Stream()} }

type writer struct {
	dst    io.Writer
	stream *Stream
}

func (w *writer) Write(p []byte) (int, error) {
	if w.stream.masker.Empty() {
		return w.dst.Write(p)
	}
	if err := w.pass(w.stream.Next(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *writer) Close() error { return w.pass(w.stream.Flush()) }

func (w *writer) pass(masked string) error {
	if masked == "" {
		return nil
	}
	_, err := io.WriteString(w.dst, masked)
	return err
}
