package proc

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// filler is an endless line.
type filler struct{}

func (filler) Read(p []byte) (int, error) { return copy(p, fill), nil }

var fill = bytes.Repeat([]byte("x"), 64<<10)

func longLine(size int, after string) io.Reader {
	return io.MultiReader(io.LimitReader(filler{}, int64(size)), strings.NewReader(after))
}

func FuzzLinesSplitOnlyAtLF(f *testing.F) {
	f.Add("a\nb\r\n\n\r\nlast")
	f.Add("中\u2028😀\rx\xff\n")
	f.Add("")
	f.Add(strings.Repeat("y", 64<<10-1) + "\r\n" + strings.Repeat("z", 64<<10))
	f.Fuzz(func(t *testing.T, text string) {
		var got, want []string
		for line := range strings.Lines(text) {
			want = append(want, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		}
		lines := NewLineReader(iotest.OneByteReader(strings.NewReader(text)))
		line, err := lines.Next()
		for ; err == nil; line, err = lines.Next() {
			got = append(got, string(line))
		}
		if !slices.Equal(got, want) || !errors.Is(err, io.EOF) {
			t.Errorf("got %.20q and %v, want %.20q", got, err, want)
		}
	})
}

func TestOnlyLinesPastTheLimitAreSkipped(t *testing.T) {
	t.Parallel()
	lines := NewLineReader(io.MultiReader(
		longLine(MaxLine, "\r\n"), longLine(MaxLine+1, "\nxx\n"), longLine(MaxLine+1<<20, "\n"), longLine(3<<20, ""),
		iotest.ErrReader(io.ErrClosedPipe),
	))
	for i, want := range []struct {
		size int
		err  error
	}{{MaxLine, nil}, {0, ErrLineTooLong}, {2, nil}, {0, ErrLineTooLong}, {3 << 20, nil}, {0, io.ErrClosedPipe}, {0, io.ErrClosedPipe}} {
		line, err := lines.Next()
		if len(line) != want.size || bytes.Count(line, []byte("x")) != want.size || !errors.Is(err, want.err) {
			t.Fatalf("line %d: got %d bytes and %v, want %+v", i, len(line), err, want)
		}
	}
}

func BenchmarkShortLines(b *testing.B) {
	text := strings.Repeat(strings.Repeat("x", 99)+"\n", 100_000)
	lines := NewLineReader(strings.NewReader(text))
	for b.Loop() {
		if _, err := lines.Next(); err != nil {
			lines = NewLineReader(strings.NewReader(text))
		}
	}
}
