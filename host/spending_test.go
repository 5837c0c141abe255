package host_test

import (
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

func TestAPauseBeforeAnyResponseCostsNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{}, "codex")
		agent := r.launch()
		r.send(0, protocol.Interrupt)
		agent.end(harness.Outcome{Paused: true}, nil)
		r.send(0, protocol.Continue)
		agent.spend(3)
		agent.answer("Done.")
		r.wantEffort(protocol.StatusCompleted, 1, 3)
	})
}

func TestSilentWorkIsChargedAndKeptThoughAProgramThenTurnsOutToBeMissing(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(100)}, "codex")
		r.launch().fail(harness.Binary, "jq: not found")
		r.wantEffort(protocol.StatusBlocked, 0, 0)

		agent := r.launch()
		r.writeFile("work.txt", "kept")
		agent.fail(harness.Binary, "jq: not found")
		summary := r.wantEffort(protocol.StatusBlocked, 1, 10)
		r.wantEqual("changes", r.machine.Sh(r.cfg.Dir, "git diff --name-only "+summary.Base.Tree+" "+summary.Last.Tree), "work.txt")
	})
}

func TestCyclesThatOnlyRepeatADenialShowItAndEndAtMaxIdleCycles(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: &protocol.Budget{USD: protocol.Dollar, MaxIdleCycles: 2}}, "claude")
		agent := r.launch()
		denial := protocol.Notice{Message: "claude was denied permission to use Write"}
		for range 2 {
			agent.sink.Notice(denial.Message)
			agent.spend(5)
			agent.answer("All done.")
		}
		r.wantEffort(protocol.StatusNoProgress, 2, 10)
		r.wantEqual("notices", eventsOf[protocol.Notice](r), []protocol.Notice{denial, denial})
	})
}
