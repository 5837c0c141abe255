package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrNotFound says that a command's program does not exist.
var ErrNotFound = errors.New("executable not found")

// LookPath returns the absolute path of a program. A name with a slash is relative to dir. Any other
// is sought in env's PATH, never in this process's. Relative entries of PATH are skipped, or a
// checkout could supply the agent that is to work on it.
func LookPath(name, dir string, env []string) (string, error) {
	path := Getenv(env, "PATH")
	var places []string
	var where string
	switch {
	case filepath.IsAbs(name):
		places = []string{name}
	case filepath.Base(name) != name:
		places = []string{filepath.Join(dir, name)}
	case path == "":
		where = ": the command's environment has no PATH"
	default:
		where = " in PATH"
		for _, entry := range filepath.SplitList(path) {
			if filepath.IsAbs(entry) {
				places = append(places, filepath.Join(entry, name))
			}
		}
	}

	var refused error
	for _, place := range places {
		for _, file := range programFiles(place, env) {
			if info, err := os.Stat(file); err != nil || info.IsDir() {
				continue
			}
			if executable(file) {
				return filepath.Abs(file)
			}
			if refused == nil {
				refused = fmt.Errorf("%s is not executable: %w", file, fs.ErrPermission)
			}
		}
	}
	if refused != nil {
		return "", refused
	}
	return "", fmt.Errorf("%s: %w%s", name, ErrNotFound, where)
}
