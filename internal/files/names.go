// Package files has the operations on files and their names that the host and the front ends share.
//
// A name is a path below some root, with slashes, as git prints it.
package files

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// Within returns the name of target below root, if it lies there. The root itself is ".".
func Within(root, target string) (name string, ok bool) {
	rel, err := filepath.Rel(root, target)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// Absolute resolves a path that a user has written against base. It reads ~ as home, unless that is empty.
func Absolute(path, base, home string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", "~/"); ok && home != "" {
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}

// Below reports whether name is one of dirs or lies in one.
func Below(name string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, ok := strings.CutPrefix(name, dir)
		return ok && (rest == "" || rest[0] == '/')
	})
}

// Parents yields the folders that lead to name, outermost first.
func Parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

// HasSegment reports whether name, or a folder that leads to it, is called segment.
func HasSegment(name, segment string) bool {
	return strings.Contains(name, segment) && strings.Contains("/"+name+"/", "/"+segment+"/")
}

// Set returns names as a set.
func Set(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Without deletes from names, in place, all that are in others.
func Without(names, others []string) []string {
	drop := Set(others)
	return slices.DeleteFunc(names, func(name string) bool { return drop[name] })
}
