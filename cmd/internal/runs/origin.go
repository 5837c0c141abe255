package runs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
)

// checkStateDir refuses a link or a submodule that a repository has put where the runs go. A run
// would write wherever that leads, and hide the folder there from git and so from the patch.
func (s Store) checkStateDir(ctx context.Context) error {
	if _, err := os.Lstat(filepath.Dir(s.runsDir())); err != nil {
		return nil // it is yet to be made
	}
	tracked, err := config.IsTracked(ctx, s.Dir, s.runsDir(), s.Env)
	if tracked {
		return option.Usagef("runs are kept in %s, but git tracks a link or a submodule on the way there; remove it with git rm", s.runsDir())
	}
	return err
}

// checkOrigin refuses a run that may have come with a clone. Its journal names commands to run and
// folders to delete, and any of its files may be a link.
func (r *Run) checkOrigin(ctx context.Context) error {
	folder := filepath.Dir(filepath.Dir(filepath.Dir(r.Dir)))
	tracked, err := config.IsTracked(ctx, folder, r.Path(journal.File), r.env)
	if tracked {
		return fmt.Errorf("git tracks run %s, so it may have come with the repository, and is not used; "+
			"delete %s, or if the run is your own, untrack it with git rm -r --cached", r.ID, r.Dir)
	}
	return err
}

// checkHome refuses a run directory that was moved or copied: its paths lead to another folder.
func (r *Run) checkHome(run journal.Run) error {
	here, hereErr := os.Stat(r.Dir)
	there, thereErr := os.Stat(run.RunDir)
	if hereErr != nil || thereErr != nil || !filepath.IsAbs(run.RunDir) || !os.SameFile(here, there) {
		return fmt.Errorf("run %s was made in %s, and has been moved or copied since; move it back, or use git apply on %s",
			r.ID, run.Folder, r.Path(PatchFile))
	}
	return nil
}
