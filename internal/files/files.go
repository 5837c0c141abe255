package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// leastFreeBytes is the room below which a disk counts as full. A write that fails seldom uses the last block.
const leastFreeBytes = 256 << 10

// Exists reports whether there is anything at path, even a link that dangles.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path is a folder, and no link to one.
func IsDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// LeadsThroughFolders reports whether each step from root to name is a folder, and none a link or a file.
func LeadsThroughFolders(root, name string) bool {
	for dir := range Parents(name) {
		if !IsDir(filepath.Join(root, dir)) {
			return false
		}
	}
	return true
}

// IsAbsent reports whether err means that there is nothing at a path.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Storable reports whether git can hold a file of this kind: no folder, pipe, socket or device.
func Storable(mode fs.FileMode) bool { return mode.IsRegular() || mode&fs.ModeSymlink != 0 }

// RealDir returns the absolute path of an existing folder, with no link in it.
func RealDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", dir)
	}
	return filepath.EvalSymlinks(dir)
}

// NewDir creates a folder that must not exist yet, for this user alone, and returns its real path.
func NewDir(dir string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(dir)), 0o700); err != nil {
		return "", err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	return RealDir(dir)
}

// Write writes a file, and creates the folders that lead to it.
func Write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o666)
}

// ReadJSON decodes a file that this program wrote.
func ReadJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// Remove deletes a file or an empty folder, if there is one.
func Remove(path string) error {
	if err := os.Remove(path); !IsAbsent(err) {
		return err
	}
	return nil
}

// RemoveTree is [os.RemoveAll] that also copes with read-only folders, such as a Go module cache.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what stays in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}
