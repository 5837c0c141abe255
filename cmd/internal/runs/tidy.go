package runs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// shield keeps git clean -fdx from deleting the runs. Git leaves a folder alone that holds a repository, even an empty one.
func (r *Run) shield() error {
	dotGit := filepath.Join(filepath.Dir(r.Dir), ".git")
	if files.Exists(filepath.Join(dotGit, "refs")) {
		return nil
	}
	return cannotWrite(errors.Join(files.Write(filepath.Join(dotGit, "info", "exclude"), "*\n"), git.LayOut(dotGit, "sha1", nil)))
}

// Tidy mends what has happened to the folder since the last command, and is the first thing that each
// command does. It undoes an apply that was killed, and reports whether there was one.
func (s Store) Tidy() (undone bool, err error) {
	if files.IsDir(s.runsDir()) {
		_ = files.HideStateDir(s.Dir) // git clean has spared the runs, but not the rule that hides them
		s.enrol()
	}
	files.RemoveAbandoned(trialsDir(s.Env))
	dir, err := files.RealDir(s.Dir)
	if err != nil {
		return false, err
	}
	for _, folder := range []string{dir, git.NearestTop(dir)} { // a patch applies at the top of a checkout
		if folder == "" || !deliver.CutShort(folder) {
			continue
		}
		lock, err := lockFolder(context.Background(), folder, 0)
		if errors.Is(err, errLocked) {
			return false, nil // it is still at work
		} else if err != nil {
			return false, err
		}
		undone, err = deliver.Recover(folder)
		return undone, errors.Join(cannotWrite(err), lock.Close())
	}
	return false, nil
}

// lockFolder makes the applies of different runs take turns, so that each builds on the one before.
func lockFolder(ctx context.Context, folder string, wait time.Duration) (*os.File, error) {
	if err := files.HideStateDir(folder); err != nil {
		return nil, cannotWrite(err)
	}
	return acquire(ctx, filepath.Join(folder, files.StateDir, applyLockFile), wait)
}
