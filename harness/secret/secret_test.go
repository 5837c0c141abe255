package secret_test

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/runhost/harness/secret"
)

const awkward = "pa\"s\\s/<wörd>😀"

var masker = secret.New([]string{
	"API_KEY=abcdefgh12", "longer_token=abcdefgh1234", "OVERLAP_SECRET=gh12wxyzwxyz", "DB_PASSWORD=" + awkward,
	"PIN_TOKEN=123456789", "CRLF_CREDENTIAL=from-a-file\r", "SHORT_KEY=1234567", "HOME=/home/someone",
	"GIT_CONFIG_KEY_0=credential.helper", "HTTPS_PROXY=http://me:p%40ssw0rd!@proxy:3128/a@b", "DB=redis://:pw@db",
})

func TestTextMasksSecretsAndNothingElse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a abcdefgh12 b abcdefgh12":               "a [masked] b [masked]",
		"abcdefgh1234!":                           "[masked]!",
		"abcdefgh12wxyzwxyz":                      "[masked]",
		"abcdefgh12abcdefgh12":                    "[masked][masked]",
		"from-a-file.":                            "[masked].",
		awkward:                                   "[masked]",
		"me:p%40ssw0rd!@proxy p@ssw0rd!":          "me:[masked]@proxy [masked]",
		"pwd redis://:pw@db":                      "pwd redis://:[masked]@db",
		"1234567 /home/someone credential.helper": "1234567 /home/someone credential.helper",
	} {
		if got := masker.Text(text); got != want {
			t.Errorf("Text(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestWithoutSecretsEverythingPasses(t *testing.T) {
	t.Parallel()
	const text = `"abcdefgh12"`
	for _, m := range []*secret.Masker{nil, secret.New([]string{"A=b", "odd"})} {
		var log strings.Builder
		w := m.Writer(&log)
		_, writeErr := io.WriteString(w, text)
		names, findErr := m.Find(strings.NewReader(text))
		s := m.Stream()
		got := []string{m.Text(text), string(m.JSON([]byte(text))), s.Next(text) + s.Flush(), log.String()}
		if err := errors.Join(writeErr, findErr, w.Close()); err != nil || names != nil || !slices.Equal(got, []string{text, text, text, text}) {
			t.Errorf("got %q, names %q and %v", got, names, err)
		}
	}
}

func TestJSONMasksOnlyInsideStrings(t *testing.T) {
	t.Parallel()
	for raw, want := range map[string]string{
		`{ "n": 123456789, "s": "123456789", "k": "\u00e9\ud83d" }`: `{ "n": 123456789, "s": "[masked]", "k": "\u00e9\ud83d" }`,
		`{"abcdefgh12":["\\","\"\u0061bcdefgh12\n<"]}`:              `{"[masked]":["\\","\"[masked]\n<"]}`,
		`"pa\"s\\s\/\u003Cw\u00F6rd>\uD83D\uDE00"`:                  `"[masked]"`,
		`"{\"p\":\"pa\\\"s\\\\s/<wörd>😀\"}"`:                        `"{\"p\":\"[masked]\"}"`,
		`"\from-a-file"`:                                            `"\from-a-file"`, // a form feed, then other text
	} {
		if got := masker.JSON([]byte(raw)); string(got) != want {
			t.Errorf("JSON(%s) = %s, want %s", raw, got, want)
		}
	}
}

func FuzzJSONAgreesWithText(f *testing.F) {
	f.Add("plain")
	f.Add("\"" + awkward + "\\abcdefgh1234\n")
	f.Fuzz(func(t *testing.T, text string) {
		masker.JSON([]byte(text)) // must survive what is not JSON
		text = string([]rune(text))
		raw, _ := json.Marshal(text)
		var got string
		if err := json.Unmarshal(masker.JSON(raw), &got); err != nil || got != masker.Text(text) {
			t.Errorf("got %q (%v), want %q", got, err, masker.Text(text))
		}
	})
}

func FuzzStreamAgreesWithText(f *testing.F) {
	f.Add("x abcdefgh12wxyzwxyz abcdefgh123 abcdefgh1234 aabcdefgh12w :pw@ " + awkward + " abcdefgh12")
	f.Add("abcdefgh1")
	f.Fuzz(func(t *testing.T, text string) {
		stream := masker.Stream()
		for size := 1; size < 20; size++ {
			var got strings.Builder
			for chunk := range slices.Chunk([]byte(text), size) {
				got.WriteString(stream.Next(string(chunk)))
			}
			if got.WriteString(stream.Flush()); got.String() != masker.Text(text) {
				t.Fatalf("in chunks of %d: got %q, want %q", size, got.String(), masker.Text(text))
			}
		}
	})
}

func TestStreamHoldsBackOnlyWhatCouldBeginASecret(t *testing.T) {
	t.Parallel()
	s := masker.Stream()
	got := []string{s.Next("hello!"), s.Next(" abcd"), s.Next("X abcdefgh12"), s.Flush()}
	if want := []string{"hello!", " ", "abcdX ", "[masked]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWriterMasksTheSpellingsOfCommonEncoders(t *testing.T) {
	t.Parallel()
	const spellings = `pa\"s\\s/<wörd>😀 pa\"s\\s/\u003cwörd\u003e😀 pa\"s\\s/<w\u00f6rd>\ud83d\ude00 abc`
	var log strings.Builder
	w := masker.Writer(&log)
	_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(spellings)))
	if err := errors.Join(err, w.Close()); err != nil || log.String() != "[masked] [masked] [masked] abc" {
		t.Errorf("got %q and %v", log.String(), err)
	}
}

func TestFindNamesTheVariables(t *testing.T) {
	t.Parallel()
	patch := strings.NewReader("+p@ssw0rd!\n+abcdefgh12\n+abcdefgh12\n+from-a-")
	names, err := masker.Find(io.MultiReader(iotest.OneByteReader(patch), iotest.ErrReader(io.ErrClosedPipe)))
	if !slices.Equal(names, []string{"API_KEY", "HTTPS_PROXY"}) || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %q and %v", names, err)
	}
}

func BenchmarkText(b *testing.B) {
	m := secret.New([]string{"A_KEY=made-up-key-1", "B_TOKEN=other/made-up-2"})
	text := strings.Repeat("some ordinary output ", 10)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		m.Text(text)
	}
}
