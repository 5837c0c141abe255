package deliver

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// notes are what a patch cannot tell its reverse. Each map goes by [key].
type notes struct {
	// Written holds the files that an apply has changed.
	Written map[string]bool `json:"written"`
	// Found holds those that had their change by another way, as when the agent had pulled the user's own commit.
	Found map[string]bool `json:"found"`
	// Modes holds the permissions of files that may have to come back.
	Modes map[string]fs.FileMode `json:"modes"`
	// Reversed is set if a reverse has written them last.
	Reversed bool `json:"reversed,omitempty"`
}

// key makes a name fit for JSON, which holds only UTF-8.
func key(name string) string {
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

func readNotes(path string, fresh bool) notes {
	n := notes{Written: map[string]bool{}, Found: map[string]bool{}, Modes: map[string]fs.FileMode{}}
	_ = files.ReadJSON(path, &n) // there are none before the first apply
	if fresh {
		clear(n.Found)
	}
	if fresh && n.Reversed { // otherwise an apply was killed after its swap, and the files are its work
		clear(n.Written)
	}
	return n
}

// NoteModes starts the notes of a run that works in the user's own folder, where no apply sees a file
// before it is deleted. It keeps the permissions of each file of tree that not everybody may read.
func NoteModes(ctx context.Context, store git.Git, tree, folder, path string) error {
	names, err := store.List(ctx, "ls-tree", "-r", "-z", "--name-only", tree)
	if err != nil {
		return err
	}
	n := readNotes(path, true)
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(folder, name)); err == nil && info.Mode().Perm()&0o044 != 0o044 {
			n.Modes[key(name)] = info.Mode().Perm()
		}
	}
	return files.WriteJSON(path, n)
}
