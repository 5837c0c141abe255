package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
)

// Bundle writes a checkpoint, with the agent's commits and all earlier
// checkpoints, to out as a git bundle. It leaves out what the commit base
// holds, which the reader must have; an empty base leaves out nothing.
func (t *Tracker) Bundle(ctx context.Context, out io.Writer, cp Checkpoint, base string) error {
	if t.repo == nil {
		return fmt.Errorf("cannot bundle %s: %w", t.root, ErrNotRepository)
	}
	commit, err := t.repo.mustResolve(ctx, cp.Commit)
	if err != nil {
		return err
	}
	// git bundle takes only the tips of refs, and the checkpoint need not be the latest.
	header, revisions := "# v3 git bundle\n@object-format="+t.repo.objectFormat+"\n", commit+"\n"
	if base != "" {
		if base, err = t.repo.mustResolve(ctx, base); err != nil {
			return err
		}
		header, revisions = header+"-"+base+" base\n", revisions+"^"+base+"\n"
	}
	if _, err := fmt.Fprintf(out, "%s%s %s\n\n", header, commit, t.ref); err != nil {
		return err
	}
	sink := &firstError{out: out}
	err = t.repo.git.stream(ctx, strings.NewReader(revisions), sink, "pack-objects", "--quiet", "--stdout", "--revs", "--thin", "--delta-base-offset")
	return errors.Join(sink.err, err)
}

func (r *Repo) mustResolve(ctx context.Context, revision string) (string, error) {
	id, err := r.Resolve(ctx, revision)
	if id == "" && err == nil {
		err = fmt.Errorf("%q: %w", revision, ErrUnknownRevision)
	}
	return id, err
}

// Unbundle continues, in a fresh clone, from a file that Bundle wrote. HEAD and
// the uncommitted work are as they were, and the earlier checkpoints can be used again.
func (t *Tracker) Unbundle(ctx context.Context, file string) (Checkpoint, error) {
	if t.repo == nil {
		return Checkpoint{}, fmt.Errorf("cannot restore a bundle in %s: %w", t.root, ErrNotRepository)
	}
	status, err := t.repo.git.status(ctx, t.excluded)
	if err != nil {
		return Checkpoint{}, err
	}
	if len(status.uncommitted) > 0 {
		return Checkpoint{}, fmt.Errorf("restoring a bundle would overwrite %q: use a fresh clone", status.uncommitted[0])
	}
	cp, err := t.readBundle(ctx, file)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("read the bundle %s: %w", file, err)
	}
	err = t.locked(ctx, func() error {
		if _, err := t.scan(ctx); err != nil { // the first tree is the clone's, as it was for the writer
			return err
		}
		return t.native.run(ctx, "update-ref", t.ref, cp.Commit)
	})
	if err != nil {
		return Checkpoint{}, err
	}
	if cp.Head != "" {
		if err := t.repo.git.run(ctx, "reset", "--quiet", "--hard", cp.Head, "--"); err != nil {
			return Checkpoint{}, err
		}
	}
	return cp, t.Restore(ctx, cp)
}

func (t *Tracker) readBundle(ctx context.Context, file string) (Checkpoint, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return Checkpoint{}, err
	}
	tips, err := t.repo.git.text(ctx, "bundle", "unbundle", file)
	if err != nil {
		return Checkpoint{}, err
	}
	commit, _, _ := strings.Cut(tips, " ")
	content, err := t.raw.text(ctx, "cat-file", "commit", commit)
	if err != nil {
		return Checkpoint{}, err
	}
	tree, _, _ := strings.Cut(strings.TrimPrefix(content, "tree "), "\n")
	at := strings.LastIndex(content, headTrailer)
	if at < 0 {
		return Checkpoint{}, errors.New("it holds no checkpoint")
	}
	cp := Checkpoint{Tree: tree, Commit: commit, Head: content[at+len(headTrailer):]}
	if cp.Head != "" {
		cp.Head, err = t.repo.mustResolve(ctx, cp.Head)
	}
	return cp, err
}
