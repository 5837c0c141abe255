package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// Repair makes the workspace's repository anew, as it was at the last checkpoint. The files stay as
// they are. If they are gone too, they come back from that checkpoint, without what setup had made.
func (w Workspace) Repair(ctx context.Context, env []string) error {
	if w.Isolation == None {
		return fmt.Errorf("%s is no copy, so it is yours to repair", w.Root)
	}
	if err := w.repair(ctx, env); err != nil {
		return fmt.Errorf("repair the workspace %s: %w", w.Root, err)
	}
	return nil
}

func (w Workspace) repair(ctx context.Context, env []string) error {
	if !w.isMarked(w.Store) {
		return errors.New("it is not marked as this run's")
	}
	store, err := w.Checkpoints(env)
	if err != nil {
		return err
	}
	last, err := store.Progress()
	if err != nil {
		return err
	}
	gone := errors.Is(store.Check(), checkpoint.ErrGone)
	var from *git.Repo
	if w.Repository {
		if from, err = git.Open(ctx, w.Source, env); err != nil {
			return err
		}
	}
	p, err := w.replaceRepository(ctx, from, env)
	if err != nil {
		return err
	}
	if err := p.recall(ctx, store, last); err != nil {
		return err
	}
	if !gone {
		err = p.recallIndex(ctx, store, last)
	} else {
		err = p.refill(ctx, last.Last.Head)
	}
	if err != nil {
		return err
	}
	if err := p.turnLinks(ctx, store); err != nil || !gone {
		return err
	}
	return store.Restore(ctx, last.Last.Commit)
}

// replaceRepository gives the workspace an empty private repository. What was in its place goes to the store, for a person to look through.
func (w Workspace) replaceRepository(ctx context.Context, from *git.Repo, env []string) (*private, error) {
	g, err := git.New(w.Store, env)
	if err != nil {
		return nil, err
	}
	if dotGit := filepath.Join(w.Root, ".git"); files.Exists(dotGit) {
		aside, err := os.MkdirTemp(w.Store, "replaced-")
		if err != nil || os.Rename(dotGit, filepath.Join(aside, "git")) != nil { // the store may be on another disk
			if err := files.RemoveTree(dotGit); err != nil {
				return nil, err
			}
		}
	}
	b := &builder{w: &w, git: g, env: env}
	return b.newPrivate(ctx, from, ".")
}

// recall gives the repository the commits and refs that the store has seen in it.
func (p *private) recall(ctx context.Context, store *checkpoint.Store, last checkpoint.Progress) error {
	start, err := store.StartRefs()
	if err != nil {
		return err
	}
	p.refs = git.Listing{Refs: git.Refs{}, Symbolic: start.Symbolic, Current: last.Current}
	maps.Copy(p.refs.Refs, start.Refs)
	maps.Copy(p.refs.Refs, last.Refs)
	// From here on, new objects are the repository's own.
	p.Repo = p.Open(p.git)
	revisions := git.Range(append(last.Refs.IDs(), last.Last.Head), []string{last.Base.Head})
	delete(p.refs.Refs, git.Stash) // git finds a stash only by its reflog
	err = p.Receive(ctx, store.Git(), revisions, func() error {
		if err := p.setRefs(last.Last.Head); err != nil || last.Refs[git.Stash] == "" {
			return err
		}
		return p.Git.Run(ctx, "update-ref", "--create-reflog", "-m", "Restored from a checkpoint", git.Stash, last.Refs[git.Stash])
	})
	if err != nil {
		return err
	}
	if err := files.Mirror(git.LFSDir(checkpoint.OwnObjects(p.w.Store)), git.LFSDir(p.ObjectDir()), files.Duplicate); err != nil {
		return err
	}
	if p.w.RawCommits {
		if err := git.ConvertNothing(p.GitDir); err != nil {
			return err
		}
	}
	var baseline string
	if p.isSnapshot() {
		baseline = last.Base.Head
	}
	return p.installGuard(ctx, p.w.SourceHead, baseline, start.Refs.IDs())
}

// recallIndex fills the index from the last checkpoint's HEAD. What lay outside the sparse cone then must not count as
// deleted. It is marked as skipped, or written again if it differs from HEAD, since only the lost index had that.
func (p *private) recallIndex(ctx context.Context, store *checkpoint.Store, last checkpoint.Progress) error {
	if last.Last.Head == "" {
		return nil
	}
	edits, err := store.Git().Edits(ctx, last.Last.Head, last.Files)
	if err != nil {
		return err
	}
	changed, wasOutside := edits.ByPath(), store.WasOutsideCone(last)
	if err := p.reindex(ctx, last.Last.Head, func(name string) bool { return wasOutside(name) && changed[name].Path == "" }); err != nil {
		return err
	}
	return store.BringBack(ctx, slices.DeleteFunc(edits.Written(), func(name string) bool { return !wasOutside(name) || p.has(name) }))
}

// reindex fills the index from head, and marks as skipped the absent files that lie outside the cone.
func (p *private) reindex(ctx context.Context, head string, isOutside func(name string) bool) error {
	if err := p.Git.Run(ctx, "read-tree", head); err != nil {
		return err
	}
	entries, err := p.Git.Entries(ctx)
	if err != nil {
		return err
	}
	var skipped []string
	for _, e := range entries {
		if isOutside(e.Path) && !p.has(e.Path) {
			skipped = append(skipped, e.Path)
		}
	}
	_, err = p.Git.Feed(ctx, skipped, "update-index", "--skip-worktree", "-z", "--stdin")
	return err
}

func (p *private) has(name string) bool { return files.Exists(filepath.Join(p.Root, name)) }

// refill checks out head in an empty workspace, with the submodules and what is included.
func (p *private) refill(ctx context.Context, head string) error {
	if err := p.checkOut(ctx, head); err != nil {
		return err
	}
	entries, err := p.Git.Entries(ctx)
	if err != nil {
		return err
	}
	if err := p.fillLinkedParts(ctx, entries); err != nil {
		return err
	}
	return p.finish(ctx)
}
