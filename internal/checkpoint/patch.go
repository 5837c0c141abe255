package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

var (
	// ErrUnproven means that a patch was written in full, but could not be shown
	// to rebuild its tree. The workspace must then be kept.
	ErrUnproven = errors.New("the patch is not proved to rebuild the tree")
	// ErrAltered means that a patch, or a file beside it, is not as it was written.
	ErrAltered = errors.New("has been changed or damaged since it was written")
	// ErrNoSum means that nothing says how a patch was written.
	ErrNoSum = errors.New("the patch has no checksum")
)

// Patch is the file, in git's format, that leads from the tree of one checkpoint to that of another.
// With what it keeps in Versions and beside itself, it needs no store to be applied and reversed.
type Patch struct {
	Path     string
	From, To string
	// Versions is an object directory that all patches of a run share. It gets each text file that
	// the patch edits, before and after, for a merge; what a file beside the patch was before; and the checksum.
	Versions string
}

// FilesDir returns the folder of the files that are kept beside the patch.
func (p Patch) FilesDir() string { return strings.TrimSuffix(p.Path, ".patch") + ".files" }

func (p Patch) sumFile() string { return filepath.Join(p.Versions, "sums", p.From+"-"+p.To) }

// Verify returns nil if the patch is, byte for byte, the one that was written for its trees.
func (p Patch) Verify() error {
	file, err := os.Open(p.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	want, err := os.ReadFile(p.sumFile())
	if err != nil {
		return ErrNoSum
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if fmt.Sprintf("%x", sum.Sum(nil)) != string(want) {
		return fmt.Errorf("%s %w", p.Path, ErrAltered)
	}
	return nil
}

// Remove deletes the patch and the files beside it.
func (p Patch) Remove() error {
	return errors.Join(files.Remove(p.Path), files.RemoveTree(p.FilesDir()))
}

// WritePatch writes a patch, and returns its changes. It then applies those very bytes to the first
// tree, and fails with [ErrUnproven] unless that gives the second. Equal trees give an empty patch.
// It writes nothing to the store, so it works while the store's disk is full.
func (s *Store) WritePatch(ctx context.Context, p Patch) ([]Change, error) {
	if err := git.CheckRevisions(p.From, p.To); err != nil {
		return nil, err
	}
	scratch, err := s.Scratch(filepath.Dir(p.Path))
	if err != nil {
		return nil, err
	}
	defer scratch.Close()
	w := patchWriter{Scratch: scratch, patch: p, from: p.From, to: p.To}
	for _, step := range []func(context.Context) error{w.load, w.writeBeside, w.keepVersions, w.write} {
		if err := step(ctx); err != nil {
			return nil, fmt.Errorf("write the patch: %w", err)
		}
	}
	changes := w.changes
	for _, b := range w.beside {
		changes = append(changes, b.change())
	}
	if err := w.prove(ctx); err != nil {
		return changes, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrUnproven, err))
	}
	return changes, nil
}

type patchWriter struct {
	*Scratch
	patch    Patch
	from, to string    // the trees, with real content, and without the files beside the patch
	edits    git.Edits // between those
	changes  []Change  // the same
	beside   []Beside
}

// load brings both trees into the form that the patch describes.
func (w *patchWriter) load(ctx context.Context) (err error) {
	if w.edits, err = w.Git.Edits(ctx, w.from, w.to); err != nil || len(w.edits) == 0 {
		return err
	}
	if err := w.download(ctx); err != nil {
		return err
	}
	if w.from, err = w.unfiltered(ctx, w.from, w.edits.Reversed().Written()); err != nil {
		return err
	}
	if w.to, err = w.unfiltered(ctx, w.to, w.edits.Written()); err != nil {
		return err
	}
	if w.edits, err = w.Git.Edits(ctx, w.from, w.to); err != nil {
		return err
	}
	if w.beside, err = setBeside(ctx, w.Git, w.edits); err != nil {
		return err
	}
	apart := map[string]bool{}
	for _, b := range w.beside {
		apart[b.Path] = true
	}
	for _, e := range w.edits {
		if name, ignored := strings.CutPrefix(e.Path, ignoredPrefix); ignored {
			apart[name] = true // even if only an ignore rule has come or gone
		}
	}
	var gone git.Entries
	for _, e := range w.edits {
		if apart[strings.TrimPrefix(e.Path, ignoredPrefix)] {
			gone = append(gone, git.Entry{Object: e.Old.Absent(), Path: e.Path})
		}
	}
	if w.from, err = w.edit(ctx, w.from, gone); err != nil {
		return err
	}
	if w.to, err = w.edit(ctx, w.to, gone); err != nil {
		return err
	}
	if w.edits, err = w.Git.Edits(ctx, w.from, w.to); err != nil {
		return err
	}
	w.changes, err = listChanges(ctx, w.Git, w.from, w.to)
	return err
}

// download has git fetch the blobs that a partial clone has never needed, such as that of a file outside its cone that was deleted.
func (w *patchWriter) download(ctx context.Context) error {
	var ids []string
	for _, e := range w.edits {
		for _, o := range []git.Object{e.Old, e.New} {
			if o.IsBlob() {
				ids = append(ids, o.ID)
			}
		}
	}
	_, err := w.native.Sizes(ctx, ids)
	return err
}

func (w *patchWriter) writeBeside(ctx context.Context) error {
	var edits git.Edits
	for _, b := range w.beside {
		edits = append(edits, b.Edit)
	}
	dir, err := w.NewDir()
	if err != nil {
		return err
	}
	g := w.Git.WithIndex(dir + ".index")
	if err := g.SetEntries(ctx, edits.Entries()); err != nil {
		return err
	}
	if err := g.Export(ctx, edits.Written(), dir); err != nil {
		return err
	}
	if err := files.RemoveTree(w.patch.FilesDir()); err != nil || len(edits.Written()) == 0 {
		return err
	}
	return os.Rename(dir, w.patch.FilesDir())
}

func (w *patchWriter) keepVersions(ctx context.Context) error {
	byPath := w.edits.ByPath()
	var ids []string
	for _, change := range w.changes {
		if (change.Status == Modified || change.Status == Renamed) && !change.Binary {
			ids = append(ids, byPath[cmp.Or(change.OldPath, change.Path)].Old.ID, byPath[change.Path].New.ID)
		}
	}
	for _, b := range w.beside {
		if b.Old.Present() {
			ids = append(ids, b.Old.ID)
		}
	}
	packs := filepath.Join(w.patch.Versions, "pack")
	if err := os.MkdirAll(packs, 0o700); err != nil {
		return err
	}
	// A pack is named by its content, so writing the same patch again adds nothing.
	_, err := w.Git.FeedLines(ctx, ids, "pack-objects", "--quiet", "--window=0", filepath.Join(packs, "pack"))
	return err
}

func (w *patchWriter) write(ctx context.Context) error {
	renames := "--find-renames"
	if swapsLinkAndFolder(w.edits) {
		renames = "--no-renames"
	}
	sum := sha256.New()
	err := files.Replace(w.patch.Path, func(file io.Writer) error {
		out := io.MultiWriter(file, sum)
		for _, b := range w.beside {
			if _, err := io.WriteString(out, b.String()); err != nil {
				return err
			}
		}
		return w.Git.Stream(ctx, nil, out, "diff-tree", "-r", "--patch", "--binary", "--full-index", renames, w.from, w.to, "--")
	})
	if err != nil {
		return err
	}
	return files.Write(w.patch.sumFile(), fmt.Sprintf("%x", sum.Sum(nil)))
}

// swapsLinkAndFolder reports whether a symbolic link and a folder trade places.
// git apply refuses that when the link comes or goes by a rename.
func swapsLinkAndFolder(edits git.Edits) bool {
	links := map[string]bool{}
	for _, e := range edits {
		if e.Old.Mode == git.SymlinkMode || e.New.Mode == git.SymlinkMode {
			links[e.Path] = true
		}
	}
	for _, e := range edits {
		for dir := range files.Parents(e.Path) {
			if links[dir] {
				return true
			}
		}
	}
	return false
}

func (w *patchWriter) prove(ctx context.Context) error {
	if len(w.edits) == 0 {
		return nil
	}
	if err := w.Git.Run(ctx, "read-tree", w.from); err != nil {
		return err
	}
	if err := w.Git.Run(ctx, "apply", "--cached", "--whitespace=nowarn", w.patch.Path); err != nil {
		return err
	}
	rebuilt, err := w.Git.WriteTree(ctx)
	if err != nil {
		return err
	}
	wrong, err := w.Git.Edits(ctx, rebuilt, w.to)
	if err == nil && len(wrong) > 0 {
		err = fmt.Errorf("%q comes out differently", wrong[0].Path)
	}
	return err
}
