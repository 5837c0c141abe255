package runs

import (
	"archive/tar"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/view"
)

// Export readies the files of a run that has ended for readers on other machines. It writes the
// patch if there is none, and reports that name folder and runDir instead of this machine's places,
// and offer no command that needs them. It returns the run's state.
func (r *Run) Export(ctx context.Context, folder, runDir string) (journal.State, error) {
	lock, err := acquire(ctx, r.Path(runLockFile), keeperWait)
	if err != nil {
		return journal.State{}, err
	}
	defer lock.Close()
	publisher, err := r.openPublisher(Observer{})
	if err != nil {
		return journal.State{}, err
	}
	defer publisher.close()
	run := publisher.history.Run(false)
	if _, missing := os.Stat(r.Path(PatchFile)); missing != nil || patchIsDue(run.State) {
		if err := r.saveLatePatches(ctx, run); err != nil {
			return run.State, err
		}
		if run, err = publisher.catchUp(); err != nil {
			return run.State, err
		}
	}

	report := publisher.reporter.report(ctx, run)
	report.Steps = []view.Fact{}
	if run.Patch.FileCount > 0 {
		report.Steps = []view.Fact{{Label: "Apply the changes, in a checkout of the same commit", Value: "git apply changes.patch"}}
	}
	if beside := r.patch(PatchFile, "", "").FilesDir(); run.Patch.BesideCount > 0 {
		if err := replaceFile(r.Path(BesideFile), func(w io.Writer) error { return archive(w, beside) }); err != nil {
			return run.State, err
		}
		report.Steps = append(report.Steps, view.Fact{Label: "Add the files beside the patch", Value: "tar -xf " + filepath.Base(BesideFile)})
	}
	// Work in the clone itself counts as applied, which means nothing to someone who has no such folder.
	report.Run.Timeline = slices.DeleteFunc(slices.Clone(run.Timeline), func(a journal.Activity) bool { return a.Kind == journal.KindApplied })
	away, patches := &report.Run.State, *run.Patch
	away.Folder, away.RunDir, away.Patch, away.Applied = folder, runDir, &patches, nil
	away.Workspace, away.Isolation, away.WorkspaceRemoved = "on the machine that ran it", "clone", true
	patches.Path = filepath.Base(patches.Path)
	if patches.AllPath != "" {
		patches.AllPath = filepath.Base(patches.AllPath)
	}
	return run.State, publisher.reporter.write(report, publisher.log.Excerpt)
}

// archive writes a folder as a tar file. One that is absent counts as empty.
func archive(w io.Writer, dir string) error {
	out := tar.NewWriter(w)
	if _, err := os.Stat(dir); err == nil {
		if err := out.AddFS(os.DirFS(dir)); err != nil {
			return err
		}
	}
	return out.Close()
}
