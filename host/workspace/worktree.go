package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// worktree checks out the source's HEAD as a linked worktree.
func (b *builder) worktree(ctx context.Context) error {
	repo, err := b.register(ctx)
	if err != nil {
		return err
	}
	b.w.GitDir = repo.GitDir
	var all, convertible []indexEntry
	var group errgroup.Group
	group.Go(func() error {
		return repo.git.run(ctx, "read-tree", "--reset", "-u", "HEAD")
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
	if err := b.leaveOutOverlooked(ctx, all); err != nil {
		return err
	}
	if err := b.copyLinkedParts(ctx, all); err != nil {
		return err
	}
	b.leaveOut(reasonIgnored, b.src.ignored...)
	if err := b.matchBytes(ctx, repo, convertible); err != nil {
		return err
	}
	if verbatim, err := b.isVerbatim(ctx, repo, all, convertible); err != nil || !verbatim {
		return err
	}
	b.baseTree, err = b.committedTree(ctx, repo, all)
	return err
}

// register adds the worktree, still empty. It is not cancelled, so that the
// clean-up learns of the registration. It tries a few times, because git fails
// when it meets the one that another run is writing or removing at that moment.
func (b *builder) register(ctx context.Context) (*Repo, error) {
	const attempts = 10
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpLimit)
	defer cancel()
	for attempt := 1; ; attempt++ {
		err := b.src.repo.git.run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--detach", b.w.Root, b.w.SourceHead)
		if err == nil {
			return Open(ctx, b.w.Root, b.src.env)
		}
		if attempt == attempts || !complains(err, "worktrees/") {
			return nil, err
		}
		time.Sleep(time.Duration(attempt) * 10 * time.Millisecond)
	}
}

// leaveOutOverlooked notes the edits that git status hides, in files marked skip-worktree or assume-unchanged.
func (b *builder) leaveOutOverlooked(ctx context.Context, entries []indexEntry) error {
	var marked []string
	for _, e := range entries {
		if e.tag != "H" && e.mode != gitlinkMode && exists(filepath.Join(b.src.Source, e.path)) {
			marked = append(marked, e.entry(e.path))
		}
	}
	if len(marked) == 0 {
		return nil
	}
	// In an index of their own they have no marks.
	index := filepath.Join(b.w.GitDir, "contractor-index")
	defer os.Remove(index)
	g := b.src.repo.git.withIndex(index).withConfig("core.sparseCheckout=false")
	if err := g.setEntries(ctx, marked); err != nil {
		return err
	}
	edited, err := g.list(ctx, "ls-files", "-z", "--modified")
	b.leaveOut(reasonUncommitted, without(edited, b.src.uncommitted)...)
	return err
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

// isVerbatim reports whether the files on disk are exactly HEAD's blobs. A scan
// would read them all again, since git distrusts timestamps of the current second.
func (b *builder) isVerbatim(ctx context.Context, repo *Repo, all, convertible []indexEntry) (bool, error) {
	// Git did not make .git executable; if it is, the file system keeps no modes.
	info, err := os.Lstat(filepath.Join(b.w.Root, ".git"))
	if err != nil || info.Mode()&0o100 != 0 || len(b.src.uncommitted) > 0 {
		return false, err
	}
	if slices.ContainsFunc(all, func(e indexEntry) bool {
		if e.mode == symlinkMode {
			_, err := os.Readlink(filepath.Join(b.w.Root, e.path))
			return err != nil
		}
		return e.mode == gitlinkMode
	}) {
		return false, nil
	}
	// A conversion that changes a file changes its size.
	var ids, sizes strings.Builder
	for _, e := range convertible {
		if info, err := os.Lstat(filepath.Join(b.w.Root, e.path)); err == nil {
			fmt.Fprintln(&ids, e.id)
			fmt.Fprintln(&sizes, info.Size())
		}
	}
	if ids.Len() == 0 {
		return true, nil
	}
	var stored strings.Builder
	err = repo.git.stream(ctx, strings.NewReader(ids.String()), &stored, "cat-file", "--buffer", "--batch-check=%(objectsize)")
	return stored.String() == sizes.String(), err
}

// committedTree returns HEAD's tree without the state folders.
func (b *builder) committedTree(ctx context.Context, repo *Repo, all []indexEntry) (string, error) {
	var excluded []string
	for _, e := range all {
		if exclusions(nil).covers(e.path) {
			excluded = append(excluded, e.path)
		}
	}
	if len(excluded) == 0 {
		return repo.git.text(ctx, "rev-parse", "HEAD^{tree}")
	}
	index := filepath.Join(repo.GitDir, "contractor-index")
	defer os.Remove(index)
	g := repo.git.withIndex(index).withConfig("core.sparseCheckout=false")
	if err := g.run(ctx, "read-tree", "HEAD"); err != nil {
		return "", err
	}
	if err := g.removeEntries(ctx, excluded); err != nil {
		return "", err
	}
	return g.writeTree(ctx)
}
