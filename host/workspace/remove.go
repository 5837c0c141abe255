package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Holdings is what a workspace holds now, and so what removing it would take away.
type Holdings struct {
	// Checkpoint is a fresh one. The files are safe elsewhere if its Tree is that
	// of the base, or one for which a proved patch or a branch exists.
	Checkpoint Checkpoint
	// Commits counts the agent's commits on HEAD that no ref of the user's holds.
	// A patch carries their content, but not their history.
	Commits int
	// Stranded counts the commits of a snapshot's other branches and stash, whose content is in no patch.
	Stranded int
}

// Holdings takes stock of the workspace. An error means that nothing is known, and the workspace should be kept.
func (w Workspace) Holdings(ctx context.Context, env []string) (Holdings, error) {
	tracker, err := w.Track(ctx, env)
	if err != nil {
		return Holdings{}, err
	}
	var h Holdings
	if h.Checkpoint, err = tracker.Checkpoint(ctx, "Holdings"); err != nil {
		return Holdings{}, err
	}
	count := func(revisions ...string) (int, error) {
		out, err := tracker.native.text(ctx, append(append([]string{"rev-list", "--count", "--ignore-missing"}, revisions...), "--")...)
		if err != nil {
			return 0, err
		}
		return strconv.Atoi(out)
	}
	switch w.Isolation {
	case Worktree:
		h.Commits, err = count("HEAD", "--not", w.Base.Head, "--branches", "--tags", "--remotes")
	case Snapshot:
		if h.Commits, err = count("HEAD", "--not", w.Base.Head); err == nil {
			h.Stranded, err = count("--exclude=refs/contractor/*", "--all", "--not", "HEAD", w.Base.Head, "--remotes")
		}
	}
	return h, err
}

// Remove deletes the workspace, its worktree registration and all its
// checkpoints. It does not ask whether the work is safe; see [Workspace.Holdings].
// It never deletes the user's own folder, and removing twice is harmless.
func (w Workspace) Remove(ctx context.Context, env []string) error {
	if w.Isolation != None && (exists(w.Root) || exists(w.GitDir)) {
		if owner, _ := os.ReadFile(filepath.Join(w.GitDir, ownerFile)); string(owner) != w.owner() {
			if exists(w.Root) {
				return fmt.Errorf("%s is no longer marked as the workspace of %s: look through it, and delete it by hand", w.Root, w.Name)
			}
			w.GitDir = "" // git has pruned the registration, and given its name to another
		}
	}
	var repo *Repo
	if w.Repository && exists(w.Source) {
		var err error
		if repo, err = Open(ctx, w.Source, env); err != nil && !errors.Is(err, ErrNotRepository) {
			return err
		}
	}
	return w.discard(ctx, repo)
}

// discard removes the git directory last, so that an interrupted removal can be repeated.
func (w Workspace) discard(ctx context.Context, source *Repo) error {
	if w.Isolation != None {
		entries, _ := os.ReadDir(w.Root) // RemoveTree reports what stays in the way
		for _, entry := range entries {
			if entry.Name() != ".git" {
				if err := RemoveTree(filepath.Join(w.Root, entry.Name())); err != nil {
					return err
				}
			}
		}
		if err := errors.Join(RemoveTree(w.Root), RemoveTree(w.GitDir)); err != nil {
			return err
		}
	}
	if source != nil {
		if err := source.deleteRefs(ctx, refPrefix(w.Name)); err != nil {
			return err
		}
	}
	return RemoveTree(filepath.Join(w.StateDir, shadowName))
}

// deleteRefs deletes the private refs of a run that is over. Any lock among them is what a crash left behind.
func (r *Repo) deleteRefs(ctx context.Context, prefix string) error {
	_ = filepath.WalkDir(filepath.Join(r.CommonDir, prefix), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			_ = os.Remove(path) // if one stays, git names it
		}
		return nil
	})
	commands, err := r.git.text(ctx, "for-each-ref", "--format=delete %(refname)", prefix)
	if err != nil || commands == "" {
		return err
	}
	// Every deletion locks packed-refs, so runs that end together queue up.
	return r.git.withConfig("core.packedRefsTimeout=10000").
		stream(ctx, strings.NewReader(commands+"\n"), nil, "update-ref", "--no-deref", "--stdin")
}
