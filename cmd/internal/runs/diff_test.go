//go:build unix

package runs

import (
	"io"
	"os"
	"testing"
	"time"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/files"
)

func TestDiffMendsAStateFileThatACrashLeftBehindThePatch(t *testing.T) {
	t.Parallel()
	run, final := newProject(t).finish("echo work >file", 1)
	path, earlier := run.Path(StateFile), time.Now().Add(-time.Minute)
	must(t, writeJSON(path, journal.State{Status: journal.StatusRunning}))
	must(t, os.Chtimes(path, earlier, earlier))

	must(t, run.Diff(t.Context(), io.Discard, Selection{}))
	var stored journal.State
	must(t, files.ReadJSON(path, &stored))
	if stored.Status != final.Status {
		t.Errorf("state.json says %s of a run that is %s", stored.Status, final.Status)
	}
}
