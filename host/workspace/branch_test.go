//go:build unix

package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

func (r run) branch(name string) (workspace.Branched, error) {
	return r.Branch(r.t.Context(), workspace.BranchConfig{Name: name, Checkpoint: checkpoint(r.t, r.tracker()), Message: "Finish", Env: r.env})
}

func TestABranchHasTheCommitsAndTheRestAsTheRepositoryStoresThem(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := withFilter(t)
		files{".gitattributes": "*.secret filter=rot\n*.txt text\n", ".contractor/config.json": "{}", "gone": "x"}.write(t, dir)
		gittest.Commit(t, dir, "Configure")
		gittest.Git(t, dir, "config", "user.name", "Owner")
		gittest.Git(t, dir, "config", "user.email", "owner@example.com")
		r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode})
		files{"dos.txt": "a\r\n"}.write(t, r.Root)
		gittest.Commit(t, r.Root, "Agent's commit\n\nWith a body.")
		check(t, os.Remove(filepath.Join(r.Root, "gone")))
		files{"a.secret": "def\n", "tool": "#!x"}.write(t, r.Root)
		before, index := read(t, dir), gittest.Read(t, dir, ".git/index")

		made, err := r.branch("work/one")
		check(t, err)
		check(t, r.Remove(t.Context(), r.env))
		equal(t, "result", made, workspace.Branched{Commit: gittest.Git(t, dir, "rev-parse", "work/one")})
		equal(t, "commits", gittest.Git(t, dir, "log", "--format=%an: %s|%b", "main..work/one"), "Owner: Finish|\nTest: Agent's commit|With a body.\n")
		equal(t, "changes", gittest.Git(t, dir, "diff-tree", "-r", "--name-status", "main", "work/one"), "M\ta.secret\nA\tdos.txt\nD\tgone\nA\ttool")
		equal(t, "blobs", gittest.Git(t, dir, "show", "work/one:a.secret", "work/one:dos.txt"), "qrs\na")
		equal(t, "mode", gittest.Git(t, dir, "ls-tree", "--format=%(objectmode)", "work/one", "tool"), "100755")
		equal(t, "checkout", read(t, dir), before)
		equal(t, "index", gittest.Read(t, dir, ".git/index"), index)
		gittest.Git(t, dir, "fsck", "--no-dangling")
	})
}

func TestABranchFromASnapshotLeavesOutTheUsersUnrelatedDrafts(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"both": "1\n", "users": "1\n", "agents": "1\n"})
	files{"both": "1\nuser\n", "users": "draft\n", "private": "x"}.write(t, dir)
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	files{"both": "1\nuser\nagent\n", "agents": "2\n"}.write(t, r.Root)
	made, err := r.branch("work")
	check(t, err)
	equal(t, "changes", gittest.Git(t, dir, "diff-tree", "--name-only", "main", "work"), "agents\nboth")
	equal(t, "carried", made.Carried, []string{"both"})
}

func TestABranchKeepsSubmodulesAndSaysWhatItSkipped(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := withSubmodule(t)
		r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode})
		files{"lib/lib.c": "two\n", "nested/a": "x"}.write(t, r.Root)
		gittest.Git(t, r.Root, "init", "--quiet", "nested")
		gittest.Commit(t, filepath.Join(r.Root, "nested"), "Inner")
		gittest.Commit(t, r.Root, "Outer")
		made, err := r.branch("work")
		check(t, err)
		equal(t, "changes", gittest.Git(t, dir, "diff-tree", "-r", "--name-only", "main", "work"), "nested/a")
		equal(t, "skipped", made.Skipped, []string{"lib/lib.c"})
	})
}

func TestBranchStartsAHistoryButRefusesBadNamesAndPlainFolders(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: gittest.Init(t)})
	files{"a": "x"}.write(t, r.Root)
	_, err := r.branch("work")
	check(t, err)
	equal(t, "files", treeNames(t, r.Source, "work"), []string{"a"})
	for _, name := range []string{"work", "main"} {
		_, err := r.branch(name)
		wantError(t, err, "already exists")
	}
	for _, name := range []string{"", "-f", "a..b", "HEAD"} {
		_, err := r.branch(name)
		wantError(t, err, "not a valid branch name")
	}
	_, err = isolate(t, workspace.IsolateConfig{Dir: gittest.Dir(t)}).branch("work")
	equal(t, "plain folder", errors.Is(err, workspace.ErrNotRepository), true)
}
