package main

import (
	"strings"
	"testing"

	"example.com/runhost/internal/checkpoint"
)

func TestATerminalIsShownAllOfAPatchAndObeysNoneOfIt(t *testing.T) {
	t.Parallel()
	var terminal strings.Builder
	err := reveal(&terminal, strings.NewReader("+a\x1b]0;hidden\a\r\n+b\rc\u202e"))
	if want := "+a<U+001B>]0;hidden<U+0007>␍\n+b␍c<U+202E>"; err != nil || terminal.String() != want {
		t.Errorf("got %q, %v; want %q", &terminal, err, want)
	}
}

func TestAListOfChangesShowsAnOddNameForWhatItIs(t *testing.T) {
	t.Parallel()
	var list strings.Builder
	err := writeChanges(&list, []checkpoint.Change{{Path: "READ\x1b[0mME", Status: checkpoint.Added}})
	if err != nil || !strings.Contains(list.String(), `"READ\x1b[0mME"`) {
		t.Errorf("got %q, %v", &list, err)
	}
}
