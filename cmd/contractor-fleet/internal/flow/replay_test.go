package flow

import (
	"log/slog"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/worker"
)

// A new worker takes over the batches that an earlier release began. The histories were recorded
// with commit 66fafe8 on a real server, and only their paths and host names were changed.
// Never record them anew to make this pass: guard the change with workflow.GetVersion.
func TestTheHistoriesOfAnEarlierReleaseReplay(t *testing.T) {
	t.Parallel()
	histories, err := filepath.Glob("testdata/*.json")
	if err != nil || len(histories) == 0 {
		t.Fatalf("no histories: %v", err)
	}
	for _, history := range histories {
		replayer, err := worker.NewWorkflowReplayerWithOptions(worker.WorkflowReplayerOptions{DisableDeadlockDetection: true})
		if err != nil {
			t.Fatal(err)
		}
		Register(replayer)
		if err := replayer.ReplayWorkflowHistoryFromJSONFile(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), history); err != nil {
			t.Errorf("%s: %v", history, err)
		}
	}
}
