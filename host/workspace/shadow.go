package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// shadowName is the git directory that a tracker keeps in its state directory.
const shadowName = "checkpoints.git"

func (t *Tracker) plainMarker() string { return filepath.Join(t.shadow, "plain") }
func (t *Tracker) index() string       { return filepath.Join(t.shadow, "index") }
func (t *Tracker) baseFile() string    { return filepath.Join(t.shadow, "base") }

// createShadow builds the shadow git directory aside and renames it, so it is whole or absent.
func (t *Tracker) createShadow(ctx context.Context, g git) error {
	if exists(t.shadow) {
		return nil
	}
	dir, err := os.MkdirTemp(filepath.Dir(t.shadow), "new-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	format := "sha1"
	if t.repo != nil {
		format = t.repo.objectFormat
	} else if err := os.WriteFile(filepath.Join(dir, filepath.Base(t.plainMarker())), nil, 0o666); err != nil {
		return err
	}
	if onPlainFileSystem(dir) {
		err = layOutRaw(dir, format)
	} else {
		err = initRaw(ctx, g, dir, format) // git finds out how the file system treats names and modes
	}
	if err != nil {
		return err
	}
	if err := os.Rename(dir, t.shadow); err != nil && !exists(t.shadow) {
		return err
	}
	return nil
}

// onPlainFileSystem reports whether git's defaults hold where a new temporary folder lies.
// A Windows drive or a share mounted on Linux gives itself away by dropping the folder's mode.
func onPlainFileSystem(tempDir string) bool {
	info, err := os.Stat(tempDir)
	return runtime.GOOS == "linux" && err == nil && info.Mode().Perm() == 0o700
}

// layOutRaw is initRaw without the call of git, for which every launch would wait.
// It writes the least that gitrepository-layout(5) asks for.
func layOutRaw(gitDir, objectFormat string) error {
	config := "[core]\n\trepositoryformatversion = 1\n\tbare = true\n[extensions]\n\tobjectformat = " + objectFormat + "\n"
	return errors.Join(
		os.Mkdir(filepath.Join(gitDir, "objects"), 0o777),
		os.Mkdir(filepath.Join(gitDir, "refs"), 0o777),
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte("ref: refs/heads/contractor\n"), 0o666),
		os.WriteFile(filepath.Join(gitDir, "config"), []byte(config), 0o666),
		convertNothing(gitDir),
	)
}
