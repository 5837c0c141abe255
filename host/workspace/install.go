package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// install writes the patched files beside the user's, where a full disk does no
// harm, and then swaps them in by renames, which it can undo.
func (a *applier) install(ctx context.Context) error {
	stage, err := os.MkdirTemp(a.root, ".contractor-apply-")
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	var moves transaction
	if err = a.stage(ctx, filepath.Join(stage, "new")); err == nil {
		err = a.swap(&moves, stage)
	}
	if err != nil {
		if undoErr := moves.undo(); undoErr != nil {
			return fmt.Errorf("%w; undoing failed too, and the original files are in %s: %w", err, stage, undoErr)
		}
		_ = os.RemoveAll(stage)
		return fmt.Errorf("nothing was changed: %w", err)
	}
	a.pruneEmptied()
	_ = os.RemoveAll(stage) // the patch is applied either way
	return nil
}

func (a *applier) stage(ctx context.Context, dir string) error {
	var names []string
	for _, file := range a.files {
		if file.to.path != "" {
			names = append(names, file.to.path)
		}
	}
	if err := a.git.export(ctx, names, dir); err != nil {
		return err
	}
	for _, file := range a.files {
		if file.from.path != "" && file.to.path != "" {
			if err := keepAccess(filepath.Join(a.root, file.from.path), filepath.Join(dir, file.to.path), file.to.mode); err != nil {
				return err
			}
		}
	}
	return nil
}

// keepAccess gives a patched file the permissions and owner of the one that it
// replaces. Git knows only the executable bit, which mode sets if it is not empty.
func keepAccess(original, patched, mode string) error {
	info, err := os.Lstat(original)
	if err != nil || !info.Mode().IsRegular() || mode == symlinkMode {
		return err
	}
	perm := info.Mode().Perm()
	if mode == executableMode {
		perm |= perm & 0o444 >> 2
	} else if mode != "" {
		perm &^= 0o111
	}
	keepOwner(patched, info)
	return os.Chmod(patched, perm)
}

func (a *applier) swap(moves *transaction, stage string) error {
	for _, file := range a.files {
		if file.from.path == "" {
			continue
		}
		original, aside := filepath.Join(a.root, file.from.path), filepath.Join(stage, "old", file.from.path)
		if err := moves.rename(original, aside); err != nil {
			return err
		}
		then := a.copied[file.from.path]
		if now, err := os.Lstat(aside); err != nil || then == nil || now.Size() != then.Size() || !now.ModTime().Equal(then.ModTime()) {
			return fmt.Errorf("%s was saved while the patch was being applied; try again", original)
		}
	}
	for i, file := range a.files {
		if file.to.path == "" {
			continue
		}
		target := filepath.Join(a.root, file.to.path)
		if info, err := os.Lstat(target); err == nil {
			if !info.IsDir() {
				return fmt.Errorf("%s appeared while the patch was being applied", target)
			}
			// An emptied folder makes way for a file.
			if err := moves.rename(target, filepath.Join(stage, strconv.Itoa(i))); err != nil {
				return err
			}
		}
		if err := moves.rename(filepath.Join(stage, "new", file.to.path), target); err != nil {
			return err
		}
	}
	return nil
}

// pruneEmptied removes the folders whose last file the patch took, as git does.
func (a *applier) pruneEmptied() {
	for _, file := range a.files {
		if file.from.path == file.to.path || a.nonFolderAbove(file.from.path) != "" {
			continue
		}
		for _, dir := range slices.Backward(slices.Collect(parents(file.from.path))) {
			if os.Remove(filepath.Join(a.root, dir)) != nil {
				break
			}
		}
	}
}

// transaction holds, for each step taken, the step that undoes it.
type transaction []func() error

// rename moves a file, and makes the folders that it needs.
func (t *transaction) rename(from, to string) error {
	if err := t.mkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	*t = append(*t, func() error { return os.Rename(to, from) })
	return nil
}

func (t *transaction) mkdirAll(dir string) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := t.mkdirAll(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	*t = append(*t, func() error { return os.Remove(dir) })
	return nil
}

func (t *transaction) undo() error {
	var errs []error
	for _, step := range slices.Backward(*t) {
		errs = append(errs, step())
	}
	return errors.Join(errs...)
}
