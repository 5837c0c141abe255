package checkpoint

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
)

// Why no checkpoint can be taken. Earlier ones are unharmed by all three.
var (
	ErrGone     = errors.New("the folder has been deleted")
	ErrDamaged  = errors.New("the folder's git repository has been deleted or damaged")
	ErrDiskFull = errors.New("the disk is full, so files may have been written only in part")
)

// Check returns [ErrGone] or [ErrDamaged] if a glance at the folder shows that.
func (s *Store) Check() error {
	entries, err := os.ReadDir(s.Root)
	switch {
	case files.IsAbsent(err):
		return ErrGone
	case s.Repo == nil || files.Exists(s.onDisk(".git")) && files.Exists(filepath.Join(s.Repo.GitDir, "HEAD")):
		return nil
	case !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != files.StateDir }):
		return ErrGone // emptied, which is no wish to delete the project
	}
	return ErrDamaged
}

// Fits reports whether the folder still has the repository that the store was made for. An orchestrator may have cloned anew.
func (s *Store) Fits(ctx context.Context) bool {
	p, err := s.Progress()
	if err != nil || s.Check() != nil {
		return false
	}
	if s.repo == nil || p.Base.Head == "" {
		return true
	}
	held, _ := s.repo.Git.Held(ctx, []string{p.Base.Head})
	return len(held) > 0
}

// operations maps what git leaves in its directory to the command that has stopped halfway.
var operations = []struct{ mark, name string }{
	{"rebase-merge", "a rebase"}, {"rebase-apply/applying", "git am"}, {"rebase-apply", "a rebase"},
	{"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"},
}

func underWay(gitDir string) string {
	for _, operation := range operations {
		if files.Exists(filepath.Join(gitDir, operation.mark)) {
			return operation.name
		}
	}
	return ""
}

// unsound says why the files are no result, if so. An operation that the run found under way is
// the user's to conclude, so then only its conflicts count.
func (sc *scan) unsound() string {
	if sc.first || sc.Repo == nil {
		return ""
	}
	if operation := underWay(sc.Repo.GitDir); operation != "" && operation != sc.Busy {
		return "git is in the middle of " + operation
	}
	for _, name := range sc.privateSubmodules() {
		if operation := underWay(sc.nested(name).GitDir); operation != "" {
			return fmt.Sprintf("git is in the middle of %s in %q", operation, name)
		}
	}
	for _, e := range sc.tracked {
		if e.Tag == 'M' && hasConflictMarker(sc.onDisk(e.Path)) {
			return fmt.Sprintf("a conflict in %q is not resolved", e.Path)
		}
	}
	return ""
}

func hasConflictMarker(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Buffer(nil, MaxFile); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "<<<<<<< ") {
			return true
		}
	}
	return false
}

// ClearLocks removes the lock files that a git command of the agent's has left when it was killed,
// and which would fail every later commit. Call it while no agent is alive. In the user's own folder,
// and among the refs of a lent one, a lock may be somebody else's, and stays.
func (s *Store) ClearLocks() {
	if s.Repo == nil || s.Kind == Shared {
		return
	}
	dir := os.DirFS(s.Repo.GitDir)
	locks := []string{"index.lock", "HEAD.lock"}
	if s.Kind == Private {
		locks, _ = fs.Glob(dir, "*.lock") // the pattern is well-formed
		_ = fs.WalkDir(dir, "refs", func(name string, _ fs.DirEntry, _ error) error {
			if strings.HasSuffix(name, ".lock") {
				locks = append(locks, name)
			}
			return nil
		})
	}
	for _, name := range locks {
		_ = os.Remove(filepath.Join(s.Repo.GitDir, name)) // if one stays, git names it
	}
}
