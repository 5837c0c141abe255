package main

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

func FuzzPagesCoverATextInBoundedParts(f *testing.F) {
	f.Add([]byte("a line\n"), uint16(9000))
	f.Add([]byte("€"), uint16(20000))
	f.Add([]byte("\x00"), uint16(6000))
	f.Add([]byte("\x80"), uint16(30000))
	f.Add([]byte{}, uint16(0))
	f.Fuzz(func(t *testing.T, piece []byte, times uint16) {
		text := bytes.Repeat(piece[:min(len(piece), 16)], int(times))
		for offset := 0; ; {
			w := window{offset: offset}
			_, _ = w.Write(text[:len(text)/2])
			_, _ = w.Write(text[len(text)/2:])
			p := w.page("", "")
			if len(p.Text) > pageSize || p.TotalBytes != len(text) || !bytes.HasPrefix(text[offset:], w.kept) {
				t.Fatalf("the page at %d has %d bytes of %d", offset, len(p.Text), p.TotalBytes)
			}
			if !p.Truncated {
				if offset+len(w.kept) != len(text) {
					t.Fatalf("the last page ends at %d of %d", offset+len(w.kept), len(text))
				}
				return
			}
			if p.NextOffset <= offset || utf8.Valid(text) && !utf8.RuneStart(text[p.NextOffset]) {
				t.Fatalf("the page at %d leads to %d", offset, p.NextOffset)
			}
			offset = p.NextOffset
		}
	})
}

func TestAPageHidesNothingOfAPatch(t *testing.T) {
	t.Parallel()
	var w window
	_, _ = w.Write([]byte("+a\x1b]; hidden\a\n+b\r-c\n"))
	if got, want := w.page("", "").Text, "+a<U+001B>]; hidden<U+0007>\n+b␍-c\n"; got != want {
		t.Errorf("the page is %q, want %q", got, want)
	}
}

func FuzzDecodeLeavesNoRequiredArgumentEmpty(f *testing.F) {
	for _, seed := range []string{`{"run_id":"1","cycle":2}`, `{"run_id":null}`, `{"Run_ID":"1"}`, `[]`, `null`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var in applyInput
		if decode(data, argumentsOf(&in)) == nil && (in.RunID.Value == "" || in.Cycle.Value < 0) {
			t.Fatalf("%q was read as %+v", data, in)
		}
	})
}
