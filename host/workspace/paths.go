package workspace

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// stateDirName is the folder in a user's project that holds runs and their configuration.
const stateDirName = ".contractor"

// HideStateDir creates dir/.contractor and keeps it out of git status, with a
// .gitignore inside it. git add -f still commits the configuration.
func HideStateDir(dir string) error {
	stateDir := filepath.Join(dir, stateDirName)
	if err := os.MkdirAll(stateDir, 0o777); err != nil {
		return err
	}
	if info, err := os.Lstat(stateDir); err != nil || info.Mode()&os.ModeSymlink != 0 {
		return err // git follows no link, and what this one leads to may be the user's own files
	}
	file := filepath.Join(stateDir, ".gitignore")
	if info, err := os.Lstat(file); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(file, []byte("*\n"), 0o666)
}

// exclusions are paths that never enter a checkpoint, nor anything below them.
// They are relative to the root and use slashes, like all paths that git prints.
type exclusions []string

// covers also holds for a state folder at any depth.
func (e exclusions) covers(name string) bool {
	if strings.Contains(name, stateDirName) && strings.Contains("/"+name, "/"+stateDirName+"/") {
		return true
	}
	return below(name, e)
}

// with adds those of the folders that lie in root.
func (e exclusions) with(root string, dirs ...string) exclusions {
	e = slices.Clone(e)
	for _, dir := range dirs {
		if name, ok := within(root, dir); ok && name != "." {
			e = append(e, name)
		}
	}
	return e
}

// patterns returns the exclusions as ignore rules.
func (e exclusions) patterns() []string {
	patterns := []string{stateDirName + "/"}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	for _, name := range e {
		patterns = append(patterns, "/"+escape.Replace(name))
	}
	return patterns
}

// flags tell ls-files not to walk what is excluded.
func (e exclusions) flags() []string {
	flags := []string{"--exclude-standard"}
	for _, pattern := range e.patterns() {
		flags = append(flags, "--exclude="+pattern)
	}
	return flags
}

// below reports whether name is one of dirs or lies in one.
func below(name string, dirs []string) bool {
	for _, dir := range dirs {
		if rest, ok := strings.CutPrefix(name, dir); ok && (rest == "" || rest[0] == '/') {
			return true
		}
	}
	return false
}

// within returns target relative to root, with slashes, if it lies there.
func within(root, target string) (string, bool) {
	rel, err := filepath.Rel(root, target)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// parents yields the folders that lead to name, outermost first.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

func isIgnoreFile(name string) bool { return path.Base(name) == ".gitignore" }

// storable reports whether git can hold a file of this kind: no pipe, socket or device.
func storable(mode fs.FileMode) bool { return mode.IsRegular() || mode&fs.ModeSymlink != 0 }

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

func removeIfPresent(file string) error {
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveTree is os.RemoveAll that also copes with read-only folders, such as a Go module cache.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll reports what stays in the way
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// refPrefix returns the folder of a name's private refs. Distinct names get
// distinct folders, and the folder of "run" contains that of "run/1".
func refPrefix(name string) string {
	const maxSegment = 120
	prefix := []string{"refs", "contractor"}
	for segment := range strings.SplitSeq(name, "/") {
		var safe []byte
		for _, c := range []byte(segment) {
			if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' {
				safe = append(safe, c)
			} else {
				safe = fmt.Appendf(safe, "%%%02X", c)
			}
		}
		if len(safe) == 0 || len(safe) > maxSegment {
			safe = fmt.Appendf(nil, "%%%x", sha256.Sum256([]byte(segment)))
		}
		prefix = append(prefix, string(safe))
	}
	return strings.Join(prefix, "/") + "/"
}

// inGitDir reports whether name is a .git entry or lies in one.
func inGitDir(name string) bool {
	return strings.Contains("/"+strings.ToLower(name)+"/", "/.git/")
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// without deletes from names, in place, all that are in others.
func without(names, others []string) []string {
	drop := setOf(others)
	return slices.DeleteFunc(names, func(name string) bool { return drop[name] })
}
