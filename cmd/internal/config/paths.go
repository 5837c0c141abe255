package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/textfile"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
)

// HomeDir returns the user's home folder, or "" if env names none by an absolute path.
func HomeDir(env []string) string { return proc.Environment{Ambient: env}.Home() }

// absolute resolves a path against base. It reads ~ itself, as no shell has seen a path in JSON.
func absolute(path, base string, env []string) string {
	return files.Absolute(path, base, HomeDir(env))
}

func checkFolder(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return option.Usagef("the folder %s does not exist; check %s", dir, option.Name("cwd"))
	case err != nil:
		return &option.UsageError{Err: err}
	case !info.IsDir():
		return option.Usagef("%s is a file; %s takes a folder", dir, option.Name("cwd"))
	}
	return nil
}

// readText reads a file of the user's. It refuses a pipe or a device, which could block for ever
// and could not be read again for a later Attempt.
func readText(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, option.Usagef("%s is not a regular file", path)
	}
	text, err := textfile.Read(path, limit)
	if err != nil {
		return nil, &option.UsageError{Err: err}
	}
	return text, nil
}

// replaceFile writes a file that is the user's to share, and the folders that lead to it.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return files.ReplaceIn(files.Anywhere, path, 0o666, files.Content(data))
}
