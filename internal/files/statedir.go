package files

import (
	"os"
	"path/filepath"
)

// StateDir is the folder in a user's project that holds runs and their configuration.
const StateDir = ".contractor"

// HideStateDir creates dir/.contractor and hides it from git. git add -f still commits the configuration.
func HideStateDir(dir string) error { return Hide(filepath.Join(dir, StateDir)) }

// Hide creates a folder and keeps it out of git status and git add, with a .gitignore inside it.
func Hide(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if !IsDir(dir) {
		return nil // git follows no link, and what this one leads to may be the user's own files
	}
	rules := filepath.Join(dir, ".gitignore")
	if info, err := os.Lstat(rules); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(rules, []byte("*\n"), 0o666)
}
