package main

import (
	"os"
	"testing"

	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/harness/harnesstest"
)

// TestMain lets a test machine run this binary as contractor-mcp: see [harnesstest.Machine.Fake].
func TestMain(m *testing.M) {
	runs.Main()
	harnesstest.RunFakes(map[string]func() int{"contractor-mcp": func() int { return execute(os.Args[1:]) }})
	m.Run()
}

func TestBoundsThatCannotHoldAreRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"--max-budget", "lots"}, {"--max-budget", "-1"}, {"--max-runs", "-1"}, {"--max-runs", "1.5"},
		{"--root", ""}, {"--root", "no-such-folder"}, {"--max-bugdet", "5"}, {"5"},
	} {
		if _, _, err := parseFlags(args); err == nil {
			t.Errorf("%q was accepted", args)
		}
	}
}
