package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// A checkpoint's message ends in these, each a paragraph. Only the last is always there.
const (
	filesTrailer = "\n\nFiles: "
	lineTrailer  = "\n\nLine: "
	headTrailer  = "\n\nHead: "
)

// Record is all that the store knows of a checkpoint.
type Record struct {
	Checkpoint
	// Files is the tree that was on disk. It differs from Tree if there is ignored work, or a Line.
	Files string
	// Line is set if HEAD had left the run's line of work, and is the commit at the end of that.
	// Tree then has the changes of both.
	Line string
}

// Taken is a new checkpoint, with what was noticed on the way.
type Taken struct {
	Record
	// Unsound says why the files are no result, as in "git is in the middle of a rebase". It is mostly empty.
	Unsound string
	// Ignored lists the new files that git ignores, and that are kept as work.
	Ignored []string
	// PutBack lists the protected files that had been changed, and Before is the tree that was on disk until then.
	PutBack []string
	Before  string
	// Outputs lists the ignored folders of build output that only the agent has made, in a private folder.
	Outputs []string
	// Built lists the other ignored products of a build that it has written there.
	Built []string
	// Withdrawn lists the files that were on disk at the base, and have since left the sparse cone. The checkpoint still has them.
	Withdrawn []string
	// Omitted lists what the checkpoint lacks.
	Omitted []Omission
	// Refs is that of [Progress]. Strays names those of its branches that the store has made, for work in
	// another worktree or left behind on a detached HEAD.
	Refs   git.Refs
	Strays []string
}

// Take records the work in the folder. The label becomes the commit's message. The error wraps
// [ErrGone], [ErrDamaged] or [ErrDiskFull] if the folder is unfit for that.
func (s *Store) Take(ctx context.Context, label string) (Taken, error) {
	return s.take(ctx, label, func() {})
}

// TakeBefore is Take, but calls next as soon as the files are read, and finishes the checkpoint
// meanwhile. What next writes is not part of it. If the files cannot be read, next is not called.
func (s *Store) TakeBefore(ctx context.Context, label string, next func()) (taken Taken, err error) {
	filesRead := make(chan bool, 1)
	var recording sync.WaitGroup
	recording.Go(func() {
		defer close(filesRead)
		taken, err = s.take(ctx, label, func() { filesRead <- true })
	})
	if <-filesRead {
		next()
	}
	recording.Wait()
	return taken, err
}

func (s *Store) take(ctx context.Context, label string, filesRead func()) (taken Taken, err error) {
	if err = s.Check(); err == nil && s.work == s.dir && files.DiskIsFull(s.Root) {
		err = ErrDiskFull
	}
	if err == nil {
		err = s.locked(ctx, func() error {
			taken, err = s.record(ctx, label, filesRead)
			return err
		})
	}
	if errors.Is(err, syscall.ENOSPC) {
		err = fmt.Errorf("%w: %w", ErrDiskFull, err)
	}
	if err != nil {
		return Taken{}, fmt.Errorf("take a checkpoint of %s: %w", s.Root, err)
	}
	return taken, nil
}

func (s *Store) record(ctx context.Context, label string, filesRead func()) (t Taken, err error) {
	sc, err := s.newScan()
	if err != nil {
		return t, err
	}
	var at position
	var group errgroup.Group
	group.Go(func() (err error) {
		at, err = s.locate(ctx, sc.progress)
		return err
	})
	if err := cmp.Or(sc.read(ctx), group.Wait()); err != nil {
		return t, err
	}
	t.Head, t.Refs, t.Unsound = at.head, at.refs, sc.unsound()
	filesRead()
	group.Go(func() error { return s.catchUp(ctx, sc.progress, at) })
	t.Files, err = sc.tree(ctx)
	if err := cmp.Or(group.Wait(), err); err != nil {
		return t, err
	}
	if err := sc.putBackProtected(ctx, &t); err != nil {
		return t, err
	}
	sc.noteSubmoduleCommits(ctx)
	if t.Strays, err = sc.keepStrays(ctx, at); err != nil {
		return t, err
	}
	if t.Tree, t.Line, err = sc.workIn(ctx, t.Files, at); err != nil {
		return t, err
	}
	t.Withdrawn = sc.noteCone()
	p := sc.progress
	if t.Commit, err = s.commit(ctx, label, t.Record, p.Last.Commit); err != nil {
		return t, err
	}
	t.Ignored, t.Omitted, t.Outputs, t.Built = sc.ignored, sc.omitted, sc.outputs, sc.builtAnew
	p.Base, p.Last, p.Files, p.Current, p.Refs = cmp.Or(p.Base, t.Checkpoint), t.Checkpoint, t.Files, at.current, at.refs
	return t, s.save(p)
}

// commit adds a checkpoint to the chain, so that one ref keeps them all, with every tree and commit that they name.
func (s *Store) commit(ctx context.Context, label string, r Record, previous string) (_ string, err error) {
	if r.Files != r.Tree {
		if previous, err = s.raw.Commit(ctx, r.Files, label+": the files on disk", false, previous); err != nil {
			return "", err
		}
		label += filesTrailer + r.Files
	}
	if r.Line != "" {
		label += lineTrailer + r.Line
	}
	return s.raw.Commit(ctx, r.Tree, label+headTrailer+r.Head, false, previous, r.Head, r.Line)
}

// Lookup returns the checkpoint of a commit.
func (s *Store) Lookup(ctx context.Context, commit string) (Record, error) {
	content, err := s.raw.Text(ctx, "cat-file", "commit", "--end-of-options", commit)
	if err != nil {
		return Record{}, err
	}
	if !strings.Contains(content, headTrailer) {
		return Record{}, fmt.Errorf("commit %s is no checkpoint", commit)
	}
	after := func(prefix string) string {
		_, rest, _ := strings.Cut(content, prefix)
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	tree := after("tree ")
	return Record{Checkpoint{tree, commit, after(headTrailer)}, cmp.Or(after(filesTrailer), tree), after(lineTrailer)}, nil
}
