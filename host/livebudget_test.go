package host_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/runhost/protocol"
)

// liveCents returns the spend that an agent would read in the live budget file.
func (r *rig) liveCents() protocol.Money {
	r.t.Helper()
	var live protocol.Spend
	content, err := os.ReadFile(filepath.Join(r.cfg.Dir, ".contractor", "live-budget.json"))
	if err == nil {
		err = json.Unmarshal(content, &live)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return live.SpentUSD / protocol.Cent
}

func TestTheLiveBudgetFollowsEachReportButAFloodOnlyInSteps(t *testing.T) {
	inRig(t, func(r *rig) {
		r.extend(protocol.Options{Budget: cents(1000)}, "codex")
		agent := r.launch()
		flood := func() {
			for range 20 {
				agent.spend(1)
			}
		}
		flood()
		r.wantEqual("during a flood", r.liveCents(), protocol.Money(8))
		r.pass(250 * time.Millisecond)
		r.wantEqual("a moment later", r.liveCents(), protocol.Money(20))
		agent.spend(1)
		r.wantEqual("after a single report", r.liveCents(), protocol.Money(21))
		flood()
		agent.answer("one")
		r.wantEqual("at the start of a cycle", r.liveCents(), protocol.Money(41))
		flood()
		r.send(0, protocol.Cancel)
		r.wantEffort(protocol.StatusStopped, 2, 61)
		r.wantEqual("at the end", r.liveCents(), protocol.Money(61))
	})
}
