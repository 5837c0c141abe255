package files

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace writes a file for this user alone. A reader sees the old content or the new, and a
// failure keeps the old. It does not sync.
func Replace(path string, write func(io.Writer) error) error {
	return ReplaceIn(Anywhere, path, 0o600, write)
}

// WriteJSON is [Replace] with a value.
func WriteJSON(path string, value any) error {
	return Replace(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// Content returns what writes data, for [Replace].
func Content(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// A Root is an [*os.Root], out of which no path leads, or else [Anywhere].
type Root interface {
	OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error)
	Rename(from, to string) error
	Remove(path string) error
}

// Anywhere takes paths as package os does.
var Anywhere Root = anywhere{}

type anywhere struct{}

func (anywhere) OpenFile(path string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, perm)
}
func (anywhere) Rename(from, to string) error { return os.Rename(from, to) }
func (anywhere) Remove(path string) error     { return os.Remove(path) }

// ReplaceIn is [Replace] inside a root, and with the given permissions, less the umask.
func ReplaceIn(root Root, path string, perm fs.FileMode, write func(io.Writer) error) error {
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text()[:10])
	file, err := root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err = errors.Join(write(file), file.Close()); err == nil {
		err = root.Rename(draft, path)
	}
	if err != nil {
		_ = root.Remove(draft)
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
