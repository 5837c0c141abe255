package protocol

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// newLineScanner splits r at LF, CRLF or a lone CR. A byte order mark is dropped, and if
// it announces UTF-16, as PowerShell's do, the text is converted.
func newLineScanner(r io.Reader, maxLine int) *bufio.Scanner {
	scanner := bufio.NewScanner(transform.NewReader(r, new(markSniffer)))
	scanner.Buffer(nil, maxLine+len("\r\n"))
	scanner.Split(new(lineSplitter).split)
	return scanner
}

// A markSniffer looks for a byte order mark only where the first byte could open one. Looking takes
// three bytes, which would leave a shorter first line unanswered.
type markSniffer struct {
	transform.NopResetter
	chosen transform.Transformer
}

func (m *markSniffer) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	switch {
	case m.chosen != nil:
	case len(src) == 0:
		return 0, 0, nil
	case src[0] < utf8.RuneSelf:
		m.chosen = transform.Nop
	default:
		m.chosen = unicode.BOMOverride(transform.Nop)
	}
	return m.chosen.Transform(dst, src, atEOF)
}

type lineSplitter struct {
	searched int  // bytes known to hold no line end; a long line is thus scanned once
	afterCR  bool // waiting to see whether an LF follows would delay a frame
}

func (s *lineSplitter) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if s.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, s.searched)
	if i := bytes.IndexAny(data[from:], "\r\n"); i >= 0 {
		end := from + i
		s.searched, s.afterCR = 0, data[end] == '\r'
		return end + 1, data[start:end], nil
	}
	if atEOF && len(data) > 0 {
		*s = lineSplitter{}
		return len(data), data[start:], nil
	}
	s.searched = len(data)
	return 0, nil, nil
}
