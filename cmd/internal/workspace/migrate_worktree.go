package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// The agent of a linked worktree kept its branches, its stash and its submodules in the user's
// repository. The reflog of the worktree's HEAD tells its own from the user's.

// logEntry is a line of a reflog.
type logEntry struct {
	id, message string
	time        int64
}

// readLog returns the reflog of a ref, oldest first. It may have none.
func readLog(gitDir, ref string) (entries []logEntry) {
	content, _ := os.ReadFile(filepath.Join(gitDir, "logs", ref))
	for line := range strings.Lines(string(content)) {
		header, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if fields := strings.Fields(header); len(fields) > 3 {
			time, _ := strconv.ParseInt(fields[len(fields)-2], 10, 64) // git wrote it
			entries = append(entries, logEntry{fields[1], message, time})
		}
	}
	return entries
}

// visited reports whether the worktree has had a branch checked out.
func visited(headLog []logEntry, branch string) bool {
	return slices.ContainsFunc(headLog, func(e logEntry) bool {
		return strings.HasPrefix(e.message, "checkout: ") && strings.HasSuffix(e.message, " to "+branch)
	})
}

// findBranches notes those that were made during the run, and that the worktree was on when they last moved.
func (m *migration) findBranches(ctx context.Context) error {
	headLog := readLog(m.oldGitDir, "HEAD")
	branches, err := m.user.Git.ListRefs(ctx, git.Heads)
	m.Brought = git.Refs{}
	for ref, id := range branches.Refs {
		if !visited(headLog, strings.TrimPrefix(ref, git.Heads)) || !wasAt(headLog, id) {
			continue
		}
		if log := readLog(m.user.CommonDir, ref); len(log) > 0 && log[0].time >= headLog[0].time {
			m.Brought[ref] = id
		}
	}
	return err
}

func wasAt(headLog []logEntry, commit string) bool {
	return slices.ContainsFunc(headLog, func(e logEntry) bool { return e.id == commit })
}

// copyStash gives the repository the entries of the user's stash that were made in the worktree.
func (m *migration) copyStash(ctx context.Context, p *private) error {
	headLog := readLog(m.oldGitDir, "HEAD")
	for _, e := range readLog(m.user.CommonDir, git.Stash) {
		// The message starts with "WIP on BRANCH:" or "On BRANCH:".
		branch, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(e.message, "WIP on "), "On "), ":")
		if len(headLog) == 0 || e.time < headLog[0].time || branch != "(no branch)" && !visited(headLog, branch) {
			continue
		}
		parent, err := p.Git.IDs(ctx, e.id+"^")
		if err == nil && wasAt(headLog, parent[0]) {
			err = p.Git.Run(ctx, "update-ref", "--create-reflog", "-m", e.message, git.Stash, e.id)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// relinkSubmodules ties each submodule to the copy of its git directory.
func (m *migration) relinkSubmodules(ctx context.Context, p *private) error {
	if !files.IsDir(filepath.Join(p.GitDir, "modules")) {
		return nil
	}
	return filepath.WalkDir(p.Root, func(link string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != ".git" {
			return nil // git cannot read there either
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		dir := filepath.Dir(link)
		name, inside := files.Within(m.oldGitDir, git.LinkedGitDir(dir))
		if !inside { // a migration that was cut short may have written the link already
			if name, inside = files.Within(p.GitDir, git.LinkedGitDir(dir)); !inside {
				return nil
			}
		}
		gitDir := filepath.Join(p.GitDir, name)
		return cmp.Or(
			p.git.WithGitDir(os.DevNull).Run(ctx, "config", "--file", filepath.Join(gitDir, "config"), "core.worktree", dir),
			files.Write(link, "gitdir: "+gitDir+"\n"),
		)
	})
}
