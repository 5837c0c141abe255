package host

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/runhost/harness/secret"
	"example.com/runhost/protocol"
)

func FuzzAShortenedStringIsAMarkedPrefix(f *testing.F) {
	for longest := range uint8(14) {
		f.Add(`"a\\\n\u00e9\ud83d\uDE00中😀\"\/"`, longest)
		f.Add(`"\ud55c\ud83d\ude00\ude00\ud83d\ud83d\ude00"`, longest)
	}
	f.Fuzz(func(t *testing.T, literal string, longest uint8) {
		var whole, got string
		if !utf8.ValidString(literal) || json.Unmarshal([]byte(literal), &whole) != nil {
			return
		}
		short, _ := shortenStrings([]byte(literal), int(longest)+1)
		if err := json.Unmarshal(short, &got); err != nil || !utf8.Valid(short) {
			t.Fatalf("%s became %s: %v", literal, short, err)
		}
		kept, marked := strings.CutSuffix(got, protocol.ShortenedMark(int(protocol.FullSize(got))))
		if got != whole && (!marked || !strings.HasPrefix(whole, kept)) {
			t.Errorf("%s became %s", literal, short)
		}
	})
}

func FuzzAnyToolPayloadBecomesSmallValidAndMasked(f *testing.F) {
	const key = "made-up-0123456789"
	f.Add(`{"path":"a","content":"`, `é\n`+key, `"}`, uint16(20_000))
	f.Add(`[`, `"`+key+`",`, `1]`, uint16(60_000))
	f.Add(`[`, `"\u003c<\\",`, `1]`, uint16(60_000))
	f.Add(key, "\x01\xff", key, uint16(60_000))
	mask := secret.New([]string{"API_KEY=" + key})
	f.Fuzz(func(t *testing.T, head, middle, tail string, times uint16) {
		raw := head + strings.Repeat(middle[:min(len(middle), 32)], int(times)) + tail
		got := toolPayload(mask, json.RawMessage(raw))
		if raw != "" && !json.Valid(got) || len(got) > maxPayload || strings.Contains(string(got), key) {
			t.Errorf("got %d bytes: %.200s", len(got), got)
		}
	})
}

func TestAShortenedStringTellsItsSizeAsText(t *testing.T) {
	t.Parallel()
	short, _ := shortenStrings([]byte(`"abc\n\u0041\u00e9\u20ac\ud83d\ude00é"`), 2)
	if want := `"ab` + protocol.ShortenedMark(len("abc\nAé€😀é")) + `"`; string(short) != want {
		t.Errorf("got %s, want %s", short, want)
	}
}
