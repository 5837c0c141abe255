package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// ErrUnproven means that a patch was written in full, but could not be shown
// to rebuild its tree. The workspace must then be kept.
var ErrUnproven = errors.New("the patch is not proved to rebuild the tree")

// Patch writes the change between the trees of two checkpoints to out, in git's
// format. It then applies those very bytes to fromTree, and returns nil only if
// that gives toTree. Equal trees give an empty patch. The versions that
// [Workspace.Apply] needs for a merge are kept in the state directory.
func (t *Tracker) Patch(ctx context.Context, out io.Writer, fromTree, toTree string) error {
	if err := checkRevisions(fromTree, toTree); err != nil {
		return err
	}
	changed, err := t.raw.edits(ctx, fromTree, toTree)
	if err != nil || len(changed) == 0 {
		return err
	}
	s, err := t.newScratch()
	if err != nil {
		return err
	}
	defer s.close()
	if fromTree, err = s.load(ctx, fromTree, changed.reversed().written()); err != nil {
		return err
	}
	if toTree, err = s.load(ctx, toTree, changed.written()); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(s.dir, "patch"))
	if err != nil {
		return err
	}
	defer file.Close()
	renames := "--find-renames"
	if changed.swapLinkAndFolder() {
		renames = "--no-renames"
	}
	// git reports a writer's failure only as a broken pipe.
	sink := &firstError{out: io.MultiWriter(out, file)}
	err = s.raw.stream(ctx, nil, sink, "diff-tree", "-r", "--patch", "--binary", "--full-index", renames, fromTree, toTree, "--")
	if err := errors.Join(sink.err, err); err != nil {
		return fmt.Errorf("write the patch: %w", err)
	}
	_ = s.keepVersions(ctx, file.Name()) // the patch is whole without them; Apply then uses the checkpoints, or hunks
	if err := s.prove(ctx, file.Name(), fromTree, toTree); err != nil {
		return fmt.Errorf("%w: %w", ErrUnproven, err)
	}
	return nil
}

type firstError struct {
	out io.Writer
	err error
}

func (w *firstError) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, w.err = w.out.Write(p)
	}
	return n, w.err
}

func (all edits) reversed() edits {
	back := make(edits, len(all))
	for i, e := range all {
		back[i] = edit{e.path, e.new, e.old}
	}
	return back
}

// swapLinkAndFolder reports whether a symbolic link and a folder trade places.
// git apply refuses that when the link comes or goes by a rename.
func (all edits) swapLinkAndFolder() bool {
	links := map[string]bool{}
	for _, e := range all {
		if e.old.mode == symlinkMode || e.new.mode == symlinkMode {
			links[e.path] = true
		}
	}
	for _, e := range all {
		for dir := range parents(e.path) {
			if links[dir] {
				return true
			}
		}
	}
	return false
}

// scratch is a temporary index and object directory on top of a tracker's. What is made there never reaches the repository.
type scratch struct {
	tracker     *Tracker
	dir         string
	raw, native git
}

func (t *Tracker) newScratch() (*scratch, error) {
	dir, err := os.MkdirTemp(t.shadow, "scratch-")
	if err != nil {
		return nil, err
	}
	index, objects := filepath.Join(dir, "index"), filepath.Join(dir, "objects")
	s := &scratch{t, dir, t.raw.withIndex(index).withEnv("GIT_OBJECT_DIRECTORY=" + objects), t.native.withIndex(index)}
	if err := borrowObjects(objects, filepath.Join(t.commonDir(), "objects")); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *scratch) close() { _ = os.RemoveAll(s.dir) }

// load returns tree with the real content of those of the named files that are stored through a filter.
func (s *scratch) load(ctx context.Context, tree string, names []string) (string, error) {
	_, filtered, err := s.tracker.splitFiltered(ctx, names)
	if err != nil || len(filtered) == 0 {
		return tree, err
	}
	dir, err := os.MkdirTemp(s.dir, "files-")
	if err != nil {
		return "", err
	}
	if err := s.raw.run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	if err := s.native.export(ctx, filtered, dir); err != nil {
		return "", err
	}
	if err := s.raw.withWorkTree(dir).addFiles(ctx, filtered); err != nil {
		return "", err
	}
	return s.raw.writeTree(ctx)
}

func (s *scratch) prove(ctx context.Context, patch, fromTree, toTree string) error {
	if err := s.raw.run(ctx, "read-tree", fromTree); err != nil {
		return err
	}
	if err := s.raw.run(ctx, "apply", "--cached", "--whitespace=nowarn", patch); err != nil {
		return err
	}
	rebuilt, err := s.raw.writeTree(ctx)
	if err != nil {
		return err
	}
	wrong, err := s.raw.edits(ctx, rebuilt, toTree)
	if err == nil && len(wrong) > 0 {
		err = fmt.Errorf("%q comes out differently", wrong[0].path)
	}
	return err
}
