package runs

import (
	"context"
	"errors"
	"os"

	"example.com/runhost/cmd/internal/workspace"
)

// Sweep removes the half-made workspaces and directories of runs whose process was killed before
// their journal began. No agent has worked in them, and no other command can name them.
func (s Store) Sweep(ctx context.Context) error {
	entries, _ := os.ReadDir(s.runsDir()) // absent before the first run
	var failures []error
	for _, entry := range entries {
		if run := s.run(entry.Name()); entry.IsDir() && run.unfinished() {
			failures = append(failures, run.sweep(ctx, s.Dir))
		}
	}
	return errors.Join(failures...)
}

// markUnfinished is for the holder of the lock, so a mark with a free lock proves a death.
func (r *Run) markUnfinished() error { return os.WriteFile(r.Path(creatingFile), []byte(r.Dir), 0o600) }

// unfinished is false for a copy of such a directory, whose workspace belongs to the original.
func (r *Run) unfinished() bool {
	if r.exists() {
		return false
	}
	home, _ := os.ReadFile(r.Path(creatingFile))
	return string(home) == r.Dir
}

func (r *Run) sweep(ctx context.Context, folder string) error {
	lock, err := tryLock(r.Path(runLockFile))
	if err != nil {
		return nil // it is being made, or another process has swept it
	}
	unfinished := r.unfinished()
	if unfinished {
		err = workspace.Abandon(ctx, r.placeFor(folder, workspace.Auto))
	}
	lock.Close() // Windows removes no open file
	if err != nil || !unfinished {
		return err
	}
	return os.RemoveAll(r.Dir)
}
