package main

import (
	"io"
	"strings"
	"testing"
)

func TestATerminalIsShownAllOfAPatchAndObeysNoneOfIt(t *testing.T) {
	t.Parallel()
	var terminal strings.Builder
	err := showSafely(&terminal, func(w io.Writer) error {
		_, err := io.WriteString(w, "+a\x1b]0;hidden\a\r\n+b\rc\u202e")
		return err
	})
	if want := "+a<U+001B>]0;hidden<U+0007>\n+b<U+000D>c<U+202E>"; err != nil || terminal.String() != want {
		t.Errorf("got %q, %v; want %q", &terminal, err, want)
	}
}
