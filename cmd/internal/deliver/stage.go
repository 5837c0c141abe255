package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// patchIndex makes the temporary index hold each file as it is to be, and checks it against the id that the patch gives.
func (a *applier) patchIndex(ctx context.Context) error {
	var gone []string
	var known git.Entries
	var hunks []io.Reader
	for _, p := range a.pending {
		if p.needsHunks() {
			hunks = append(hunks, io.NewSectionReader(a.patch, p.start, p.end-p.start))
			continue
		}
		if p.moves() {
			gone = append(gone, p.from.path)
		}
		if p.to.path != "" {
			known = append(known, git.Entry{Object: cmp.Or(p.known, p.to.Object), Path: p.to.path})
		}
	}
	if err := a.git.RemoveEntries(ctx, gone); err != nil {
		return err
	}
	if err := a.applyHunks(ctx, hunks); err != nil {
		return err
	}
	return cmp.Or(a.git.SetEntries(ctx, known), a.checkBeside(ctx))
}

func (p pending) needsHunks() bool { return p.to.path != "" && p.beside == "" && p.known.ID == "" }

func (a *applier) applyHunks(ctx context.Context, hunks []io.Reader) error {
	if len(hunks) == 0 {
		return nil
	}
	args := []string{"apply", "--cached", "--whitespace=nowarn"}
	if a.Reverse {
		args = append(args, "--reverse")
	}
	if err := a.git.Stream(ctx, io.MultiReader(hunks...), nil, args...); git.ExitCode(err) > 0 && !errors.Is(err, syscall.ENOSPC) {
		return a.altered(err) // each file is exactly the one that its hunks were made from
	} else if err != nil {
		return err
	}
	return a.checkIDs(ctx, a.git, pending.needsHunks)
}

// takenFromBeside reports whether the file's new content is among those beside the patch. In reverse it is among the versions.
func (a *applier) takenFromBeside(p pending) bool {
	return p.beside != "" && p.to.path != "" && !a.Reverse
}

func (a *applier) checkBeside(ctx context.Context) error {
	var names []string
	for _, p := range a.pending {
		if a.takenFromBeside(p) {
			names = append(names, p.to.path)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if !files.IsDir(a.Patch.FilesDir()) {
		return a.altered(fmt.Errorf("%s is gone", a.Patch.FilesDir()))
	}
	g := a.git.WithIndex(filepath.Join(a.gitDir, "beside")).WithWorkTree(a.Patch.FilesDir())
	if err := g.HashFiles(ctx, names); err != nil {
		return err
	}
	return a.checkIDs(ctx, g, a.takenFromBeside)
}

// checkIDs compares an index with what the patch promises for some of its parts.
func (a *applier) checkIDs(ctx context.Context, g git.Git, concerns func(pending) bool) error {
	entries, err := g.Entries(ctx)
	if err != nil {
		return err
	}
	ids := make(map[string]string, len(entries))
	for _, e := range entries {
		ids[e.Path] = e.ID
	}
	for _, p := range a.pending {
		if concerns(p) && ids[p.to.path] != p.to.ID {
			return a.altered(fmt.Errorf("%q does not come out as it says", p.to.path))
		}
	}
	return nil
}

// install writes the patched files beside the user's, where a full disk does no harm, and then swaps them in.
func (a *applier) install(ctx context.Context) error {
	s, err := newSwap(a.root)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if err = a.stage(ctx, s); err == nil {
		err = a.writeNotes()
	}
	if err == nil {
		err = s.run()
	}
	if err == nil {
		return nil
	}
	if _, undoErr := Recover(a.root); undoErr != nil {
		return fmt.Errorf("%w; %w", err, undoErr)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// stage writes each new file where the swap takes it from, and tells the swap what to do.
func (a *applier) stage(ctx context.Context, s *swap) error {
	var fromIndex []string
	for _, p := range a.pending {
		if p.to.path != "" && !a.takenFromBeside(p) {
			fromIndex = append(fromIndex, p.to.path)
		}
	}
	if err := a.versions().Export(ctx, fromIndex, s.staged("")); err != nil {
		return err
	}
	for _, p := range a.pending {
		if p.moves() {
			s.remove(p.from.path, a.seen[p.from.path])
		}
		if p.to.path == "" {
			continue
		}
		staged := s.staged(p.to.path)
		if a.takenFromBeside(p) {
			if err := copyAsNew(filepath.Join(a.Patch.FilesDir(), p.to.path), staged); err != nil {
				return err
			}
		}
		if err := a.keepAccess(p, staged); err != nil {
			return err
		}
		s.write(p.to.path, a.seen[p.to.path])
	}
	return nil
}

// keepAccess gives a patched file the permissions and owner of the one that it replaces, or that a
// patch had deleted. Git knows only the executable bit, which counts where the patch changes it.
func (a *applier) keepAccess(p pending, staged string) error {
	if info, err := os.Lstat(staged); err != nil || !info.Mode().IsRegular() {
		return err
	}
	perm, known := a.notes.Modes[key(p.to.path)]
	if original := a.seen[p.from.path]; original != nil && original.Mode().IsRegular() {
		perm, known = original.Mode().Perm(), true
		files.KeepOwner(staged, original)
	}
	switch {
	case !known:
		return nil
	case p.from.path == "" && (perm&0o100 != 0) == (p.to.Mode == git.ExecutableMode), p.to.Mode == p.from.Mode:
	case p.to.Mode == git.ExecutableMode:
		perm |= perm & 0o444 >> 2
	default:
		perm &^= 0o111
	}
	return os.Chmod(staged, perm)
}

// writeNotes comes before the swap, so that a reverse knows of whatever the folder has.
func (a *applier) writeNotes() error {
	if a.Notes == "" {
		return nil
	}
	a.notes.Reversed = a.Reverse
	for _, name := range a.result.Skipped {
		if !a.Reverse && !a.notes.Written[key(name)] {
			a.notes.Found[key(name)] = true
		}
	}
	for _, p := range a.pending {
		a.notes.Written[key(cmp.Or(p.to.path, p.from.path))] = true
		if original := a.seen[p.from.path]; p.to.path == "" && original.Mode()&fs.ModeType == 0 && p.beside != checkpoint.Ignored {
			a.notes.Modes[key(p.from.path)] = original.Mode().Perm()
		}
	}
	return files.WriteJSON(a.Notes, a.notes)
}

// copyAsNew copies a file, which then counts as written now. A build tool goes by that.
func copyAsNew(source, target string) error {
	if err := cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), files.Copy(source, target)); err != nil {
		return err
	}
	if info, err := os.Lstat(target); err != nil || !info.Mode().IsRegular() {
		return err
	}
	return os.Chtimes(target, time.Time{}, time.Now())
}
