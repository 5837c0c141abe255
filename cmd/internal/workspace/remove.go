package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"example.com/runhost/internal/files"
)

// Remove deletes the workspace and all its checkpoints. It does not ask whether the work is safe.
// It needs no room on the disk, never deletes the user's own folder, and removing twice is harmless.
func (w Workspace) Remove() error {
	if w.isMarked(w.Store) {
		return w.discard()
	}
	if w.Isolation != None && files.Exists(w.Home()) {
		return fmt.Errorf("%s is no longer marked as the workspace of %s: look through it, and delete it by hand", w.Home(), w.Name)
	}
	_ = os.Remove(w.Store) // a removal that was cut short may have left it, empty
	return nil
}

// discard removes the mark last, so that an interrupted removal can be repeated.
func (w Workspace) discard() error {
	if w.Isolation != None {
		if err := files.RemoveTree(w.Home()); err != nil {
			return err
		}
	}
	entries, _ := os.ReadDir(w.Store) // RemoveTree reports what stays in the way
	for _, entry := range entries {
		if entry.Name() != ownerFile {
			if err := files.RemoveTree(filepath.Join(w.Store, entry.Name())); err != nil {
				return err
			}
		}
	}
	return files.RemoveTree(w.Store)
}

// Abandon removes what an [Isolate] with the same configuration had made when its process was
// killed. Such a workspace is not yet marked as anyone's, so the caller must know that Home and
// Store are the ones that it asked for, and that no agent has worked there.
func Abandon(ctx context.Context, cfg Config) error {
	if cfg.Home != "" && !files.Exists(cfg.Store) { // the first release made none
		if err := unregister(ctx, cfg.Dir, cfg.Home, cfg.Name, cfg.Env); err != nil {
			return err
		}
	}
	return errors.Join(files.RemoveTree(cfg.Home), files.RemoveTree(cfg.Store))
}
