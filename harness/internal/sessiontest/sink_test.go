package sessiontest_test

import (
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/sessiontest"
)

func TestTheCostOfAWholeTurnReplacesOnlyThatTurnsIncrements(t *testing.T) {
	t.Parallel()
	var sink sessiontest.Sink
	for _, turn := range [][]harness.Usage{
		{{Cost: 1}, {Cost: 2}},
		{{Cost: 4}, {Cost: 7, WholeTurn: true}, {Cost: 5}, {Cost: 3, WholeTurn: true}},
		{{Cost: 100}},
	} {
		sink.Working()
		for _, usage := range turn {
			sink.Usage(usage)
		}
	}
	if got := sink.Cost(); got != 113 {
		t.Errorf("Cost = %d, want 113", got)
	}
}
