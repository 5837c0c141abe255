package view_test

import (
	"cmp"
	"encoding/json"
	"html"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/view"
)

func TestSanitizeKeepsTheWordsAndDropsTheControl(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"plain\ttext 中 👩‍💻\n":                  "plain\ttext 中 👩‍💻\n",
		"\x1b[31mred\x1b[0m":                   "red",
		"\x1b]8;;http://x\x1b\\link\x1b]8;;\a": "link",
		"\x1b]0;never ends\nnext":              "<U+001B>]0;never ends\nnext",
		"\x1b\x1b[0m[2J":                       "<U+001B>[2J",
		"50%\r100%\r\ndone":                    "50%\n100%\ndone",
		"rm\b\bls\u009b":                       "rm<U+0008><U+0008>ls<U+009B>",
		"a\u202etxt.exe\u2066":                 "a<U+202E>txt.exe<U+2066>",
		"caf\xe9":                              "caf\ufffd",
	} {
		if got := view.Sanitize(text); got != want {
			t.Errorf("Sanitize(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONIsSafeToPrintAndLosesNothing(t *testing.T) {
	t.Parallel()
	const text = "a<b \x1b\x7f\u009b\u202e\u2028"
	var b strings.Builder
	var got string
	err := cmp.Or(view.JSON(&b, text), json.Unmarshal([]byte(b.String()), &got))
	if err != nil || got != text || !terminalSafe(b.String()) {
		t.Errorf("wrote %q (%v)", b.String(), err)
	}
}

func FuzzEscapedTextIsSafeAndRendersAsItself(f *testing.F) {
	for _, seed := range []string{hostile, "1. one", "12) x", "- a", "+ a", "===", "    code", "a_b_ _c_", "a\\", "[x]: /y", "WWW.a.b", "$x$", "a@b.cd"} {
		f.Add(seed)
	}
	f.Fuzz(checkEscaped)
}

func TestRandomMarkupRendersAsItself(t *testing.T) {
	t.Parallel()
	pieces := append(strings.Split("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ \t\n\r\x1b\u00a0aé1", ""), "www", "http", "//", "a.com", "amp;", "mailto")
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var text strings.Builder
		for range 1 + random.IntN(8) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		checkEscaped(t, text.String())
	}
}

func checkEscaped(t *testing.T, text string) {
	line := view.SanitizeLine(text)
	if !terminalSafe(view.Sanitize(text)) || strings.Contains(line, "\n") || !terminalSafe(view.ShellCommand(text)) {
		t.Fatalf("%q reaches the terminal", text)
	}
	rendered := strings.TrimSuffix(strings.TrimPrefix(toHTML(t, view.MarkdownText(text)), "<p>"), "</p>\n")
	if strings.Contains(rendered, "<") || html.UnescapeString(rendered) != strings.TrimSpace(line) {
		t.Fatalf("%q renders as %q", text, rendered)
	}
}
