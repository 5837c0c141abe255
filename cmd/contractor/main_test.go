package main

import (
	"os"
	"testing"

	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/proc"
)

// TestMain lets a test machine run this binary as contractor: see [harnesstest.Machine.Fake].
func TestMain(m *testing.M) {
	proc.Main()
	runs.Main()
	harnesstest.RunFakes(map[string]func() int{"contractor": func() int { return execute(os.Args[1:]) }})
	m.Run()
}
