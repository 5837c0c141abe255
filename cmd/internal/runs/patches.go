package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/harness/secret"
	"example.com/runhost/host/workspace"
	"example.com/runhost/protocol"
)

// manifest is workspace-manifest.json.
type manifest struct {
	FormatVersion int                  `json:"formatVersion"`
	RunID         string               `json:"runId"`
	Workspace     workspace.Workspace  `json:"workspace"`
	Final         workspace.Checkpoint `json:"final"` // the workspace as the run left it
	journal.PatchWritten
}

func patchIsDue(s journal.State) bool {
	return !s.Live() && !s.WorkspaceRemoved && (s.PatchDue || s.Patch == nil)
}

// saveLatePatches is savePatches for another process than the run's supervisor, which may lack its secrets.
func (r *Run) saveLatePatches(ctx context.Context, run journal.Run) error {
	tools := r.toolsOf(run)
	return r.savePatches(ctx, run, tools, missingFrom(tools, run))
}

// savePatches writes the artifacts of a run that has ended. tools has the secrets to look for, and
// unsearched names the variables that it lacks.
func (r *Run) savePatches(ctx context.Context, run journal.Run, tools config.Tools, unsearched []string) error {
	tracker, err := r.track(ctx, run)
	if err != nil {
		return err
	}
	final, err := tracker.Checkpoint(ctx, "At the end of the run")
	if err != nil {
		return err
	}
	if run.Verifying != nil {
		final = checkpointOf(*run.Verifying) // without what an unfinished check has written
	}
	w := patchWriter{tracker: tracker, base: run.Created.Workspace.Base.Tree, secrets: secret.New(tools.Env, tools.Secrets...)}
	w.written.Unsearched = unsearched
	if err := w.writeAll(ctx, r, run, final.Tree); err != nil {
		return err
	}
	err = cmp.Or(
		replaceFile(r.Path(ChangedFilesFile), func(out io.Writer) error { return listFiles(out, w.written.Patch.Files) }),
		writeJSON(r.Path(manifestFile), manifest{journal.FormatVersion, r.ID, run.Created.Workspace, final, w.written}),
	)
	if err != nil {
		return err
	}
	if at := folderTree(run); run.Isolation == workspace.None && at != final.Tree {
		// The agent has changed the user's folder itself, and apply --reverse must know.
		return r.record(journal.Applied{Cycle: run.Cycles, FromTree: at, ToTree: final.Tree}, w.written)
	}
	return r.record(w.written)
}

type patchWriter struct {
	tracker *workspace.Tracker
	base    string
	secrets *secret.Masker
	written journal.PatchWritten
}

// writeAll stops changes.patch at the last tree that passed the check, if the final one has not.
func (w *patchWriter) writeAll(ctx context.Context, r *Run, run journal.Run, finalTree string) (err error) {
	green := run.Green
	w.written.Green = green != nil
	if green == nil || green.Tree == finalTree {
		if w.written.Patch, err = w.write(ctx, r.Path(PatchFile), finalTree, run.Cycles); err != nil {
			return err
		}
		if err := os.Remove(r.Path(AllPatchFile)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	all, err := w.write(ctx, r.Path(AllPatchFile), finalTree, run.Cycles)
	if err == nil {
		w.written.All = &all
		w.written.Patch, err = w.write(ctx, r.Path(PatchFile), green.Tree, green.Cycle)
	}
	return err
}

func (w *patchWriter) write(ctx context.Context, path, tree string, cycle int) (journal.Patch, error) {
	patch := journal.Patch{Path: path, FromTree: w.base, ToTree: tree, Cycle: cycle}
	err := replaceFile(path, func(out io.Writer) error {
		err := w.tracker.Patch(ctx, out, w.base, tree)
		if errors.Is(err, workspace.ErrUnproven) {
			w.written.Unproven, err = w.secrets.Text(err.Error()), nil
		}
		return err
	})
	if err != nil {
		return patch, err
	}
	if patch.Files, err = w.tracker.Changes(ctx, w.base, tree); err != nil {
		return patch, err
	}
	err = w.inspect(ctx, patch)
	maskPaths(patch.Files, w.secrets)
	return patch, err
}

// inspect looks for secrets in a patch, and makes sure that it is on the disk before the journal says so.
func (w *patchWriter) inspect(ctx context.Context, patch journal.Patch) error {
	file, err := os.OpenFile(patch.Path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	return cmp.Or(w.search(ctx, patch, file), file.Sync())
}

// listFiles writes a path to a line.
func listFiles(w io.Writer, changes []workspace.Change) error {
	var list strings.Builder
	for _, change := range changes {
		fmt.Fprintln(&list, view.Path(change.Path))
	}
	_, err := io.WriteString(w, list.String())
	return err
}

func checkpointOf(c protocol.Checkpoint) workspace.Checkpoint {
	return workspace.Checkpoint{Tree: c.Tree, Commit: c.Commit, Head: c.Head}
}

// folderTree returns the tree that the journal says the user's folder was last brought to.
func folderTree(run journal.Run) string {
	if n := len(run.Applied); n > 0 {
		return run.Applied[n-1].ToTree
	}
	return run.Created.Workspace.Base.Tree
}
