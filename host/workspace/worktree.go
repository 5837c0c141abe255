package workspace

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

// worktree checks out the source's HEAD as a linked worktree.
func (b *builder) worktree(ctx context.Context) error {
	if err := b.register(ctx); err != nil {
		return err
	}
	repo, err := Open(ctx, b.w.Root, b.src.env)
	if err != nil {
		return err
	}
	b.w.GitDir = repo.GitDir
	var all, convertible []indexEntry
	var group errgroup.Group
	group.Go(func() error {
		return repo.git.withConfig("checkout.workers=0").run(ctx, "read-tree", "--reset", "-u", "HEAD")
	})
	group.Go(func() error {
		convert, err := b.src.repo.conversions(ctx)
		if err == nil {
			all, convertible, err = b.src.repo.git.convertibleEntries(ctx, convert)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	b.leaveOut(reasonUncommitted, b.src.uncommitted...)
	if err := b.copyLinkedParts(ctx, all); err != nil {
		return err
	}
	b.leaveOut(reasonIgnored, b.src.ignored...)
	return b.matchBytes(ctx, repo, convertible)
}

// register tries a few times, because git fails when it meets the registration
// that another run is writing or removing at that moment.
func (b *builder) register(ctx context.Context) error {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		err := b.src.repo.git.run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--detach", b.w.Root, b.w.SourceHead)
		if attempt == attempts || !complains(err, "worktrees/") {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(attempt) * 10 * time.Millisecond):
		}
	}
}

// copyLinkedParts fills the submodules, which a worktree leaves empty, with the
// user's files, and checks the symbolic links.
func (b *builder) copyLinkedParts(ctx context.Context, entries []indexEntry) error {
	for _, e := range entries {
		switch {
		case e.mode == symlinkMode:
			b.checkLink(e.path)
		case e.mode != gitlinkMode:
		case !exists(filepath.Join(b.src.Source, e.path, ".git")):
			b.leaveOut(reasonSubmodule, e.path)
		default:
			if _, err := b.copyProject(ctx, e.path, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// matchBytes copies the user's version of each unchanged file that a fresh
// checkout writes with other line endings. A patch could not apply otherwise.
func (b *builder) matchBytes(ctx context.Context, repo *Repo, convertible []indexEntry) error {
	uncommitted := setOf(b.src.uncommitted)
	var copied []string
	for _, e := range convertible {
		source, target := filepath.Join(b.src.Source, e.path), filepath.Join(b.w.Root, e.path)
		theirs, err := os.Lstat(source)
		if err != nil || !theirs.Mode().IsRegular() || e.tag != "H" || uncommitted[e.path] {
			continue
		}
		if ours, err := os.Lstat(target); err != nil || ours.Size() == theirs.Size() {
			continue
		}
		if err := os.Remove(target); err != nil {
			return err
		}
		if err := copyFile(source, target, theirs); err != nil {
			return err
		}
		copied = append(copied, e.path)
	}
	return repo.git.addFiles(ctx, copied) // same blobs, but git would take the new sizes for changes
}
