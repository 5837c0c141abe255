package clip_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/runhost/internal/clip"
)

func FuzzACutKeepsAllThatFitsAndSplitsNoCharacter(f *testing.F) {
	for limit := range uint8(12) {
		f.Add("aé中😀z", limit)
		f.Add("\x80\x80\x80\x80\x80\x80", limit)
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		head, tail := clip.Head(text, int(limit)), clip.Tail(text, int(limit))
		if !strings.HasPrefix(text, head) || !strings.HasSuffix(text, tail) {
			t.Fatalf("%q and %q are no ends of %q", head, tail, text)
		}
		for _, part := range []string{head, tail} {
			if len(part) > int(limit) || len(part) <= min(len(text), int(limit))-utf8.UTFMax || utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Errorf("%q, cut to %d bytes, gives %q", text, limit, part)
			}
		}
	})
}

func TestATailBufferGivesValidText(t *testing.T) {
	t.Parallel()
	tail := &clip.TailBuffer{Limit: 9}
	_, _ = tail.Write([]byte("中中中\xff\n"))
	if got := tail.String(); got != "…中中\uFFFD" || !utf8.ValidString(got) {
		t.Errorf("got %q", got)
	}
}
