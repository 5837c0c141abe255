package journal_test

import (
	"testing"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/journal/journaltest"
	"example.com/runhost/protocol"
)

func TestAChosenCycleIsGradedWithItsHoldoutAsTheRunsResultIs(t *testing.T) {
	t.Parallel()
	tree := journaltest.Checkpoint(1)
	checked := func(grade protocol.Grade) protocol.Event {
		return protocol.VerifyFinished{Checkpoint: tree, Passed: grade != protocol.GradeFailed, Grade: grade}
	}
	held, broke := protocol.HoldoutFinished{Checkpoint: tree, Passed: true}, protocol.HoldoutFinished{Checkpoint: tree}
	for name, c := range map[string]struct {
		events []protocol.Event
		want   protocol.Grade
	}{
		"both passed":              {[]protocol.Event{checked(protocol.GradePassed), held}, protocol.GradePassed},
		"only a hold-out":          {[]protocol.Event{checked(protocol.GradeUnchecked), held}, protocol.GradePassed},
		"with changed tests":       {[]protocol.Event{checked(protocol.GradeTestsChanged), held}, protocol.GradeTestsChanged},
		"the hold-out failed":      {[]protocol.Event{checked(protocol.GradePassed), broke}, protocol.GradeFailed},
		"the hold-out has not run": {[]protocol.Event{checked(protocol.GradePassed)}, protocol.GradeUnchecked},
		"the check failed":         {[]protocol.Event{checked(protocol.GradeFailed)}, protocol.GradeFailed},
		"nothing has run":          {nil, protocol.GradeUnchecked},
	} {
		s := journaltest.New(t, "Work.", protocol.Options{Write: true, Holdout: "true"})
		s.Start(nil)
		s.Launch("claude", "model", "")
		s.Begin(1)
		s.Finish(1, "Done.")
		s.Event(nil, c.events...)
		run := must(journal.Replay(s.Dir(), nil)).Run(false)
		chosen := run.At(tree.Tree, tree.Cycle)
		equal(t, name+": the grade", chosen.Grade, c.want)
		equal(t, name+": what was kept", chosen.Best, run.Best)
	}
}
