//go:build unix

package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

func TestACheckpointHoldsAllWorkAndTouchesNeitherIndexNorBranch(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{".gitignore": "*.log\n", "gone": "x", "sub/kept": "x", ".contractor/config.json": "{}"})
	tracker := track(t, filepath.Join(dir, "sub"))
	checkpoint(t, tracker)
	files{"forced.log": "x", "noise.log": "x", "new": "x", "sub/.contractor/runs/1": "x"}.write(t, dir)
	gittest.Git(t, dir, "add", "-f", "forced.log")
	check(t, os.Remove(filepath.Join(dir, "gone")))
	index, head := gittest.Read(t, dir, ".git/index"), gittest.Git(t, dir, "rev-parse", "HEAD")

	cp := checkpoint(t, tracker)
	equal(t, "files", treeNames(t, dir, cp.Tree), []string{".gitignore", "forced.log", "new", "sub/kept"})
	equal(t, "index", gittest.Read(t, dir, ".git/index"), index)
	equal(t, "heads", []string{cp.Head, gittest.Git(t, dir, "rev-parse", "main")}, []string{head, head})
	equal(t, "tree without a change", checkpoint(t, tracker).Tree, cp.Tree)
}

func TestWhatFollowsTheReadingIsNoPartOfACheckpoint(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"kept": "x"})
	tracker := track(t, dir)
	cp, err := tracker.CheckpointBefore(t.Context(), "Test", func() { files{"kept": "y", "late": "x"}.write(t, dir) })
	check(t, err)
	equal(t, "tree", cp.Tree, gittest.Git(t, dir, "rev-parse", "HEAD^{tree}"))
	equal(t, "files of the next", treeNames(t, dir, checkpoint(t, tracker).Tree), []string{"kept", "late"})

	check(t, os.RemoveAll(dir))
	_, err = tracker.CheckpointBefore(t.Context(), "Test", func() { t.Error("next ran though nothing was read") })
	wantError(t, err, "take a checkpoint")
}

func TestOneRefKeepsEveryCheckpointAndAbandonedCommit(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	tracker := track(t, dir)
	gittest.Git(t, dir, "switch", "--quiet", "--detach")
	abandoned := gittest.Commit(t, dir, "Detached")
	files{"draft": "x"}.write(t, dir)
	first := checkpoint(t, tracker)
	gittest.Git(t, dir, "switch", "--quiet", "main")
	check(t, os.Remove(filepath.Join(dir, "draft")))
	checkpoint(t, tracker)
	gittest.Git(t, dir, "reflog", "expire", "--expire=now", "--all")
	gittest.Git(t, dir, "gc", "--quiet", "--prune=now")
	equal(t, "commit", gittest.Git(t, dir, "cat-file", "-t", abandoned), "commit")
	equal(t, "draft", gittest.Git(t, dir, "show", first.Tree+":draft"), "x")
	equal(t, "refs", gittest.Git(t, dir, "for-each-ref", "--format=%(refname)", "refs/contractor"), "refs/contractor/run/checkpoints")
}

func TestTrackingGoesOnAfterACrashUnderAnyName(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	cfg := workspace.TrackConfig{Dir: dir, StateDir: filepath.Join(dir, "state"), Name: "../a b~:*.lock//" + strings.Repeat("é", 200), Env: gittest.Env(t)}
	tracker, err := workspace.Track(t.Context(), cfg)
	check(t, err)
	first := checkpoint(t, tracker)
	ref := gittest.Git(t, dir, "for-each-ref", "--format=%(refname)", "refs/contractor")
	files{"state/checkpoints.git/index": "torn", "state/checkpoints.git/index.lock": "", ".git/" + ref + ".lock": "", "new": "x"}.write(t, dir)

	var group errgroup.Group
	for range 3 {
		group.Go(func() error {
			tracker, err := workspace.Track(t.Context(), cfg)
			if err == nil {
				_, err = tracker.Checkpoint(t.Context(), "Again")
			}
			return err
		})
	}
	check(t, group.Wait())
	equal(t, "start of the chain", gittest.Git(t, dir, "rev-parse", ref+"~3"), first.Commit)
	equal(t, "files", treeNames(t, dir, ref), []string{"README.md", "new"})
}

func TestAPlainFolderStaysPlainAfterGitInit(t *testing.T) {
	t.Parallel()
	dir := folder(t, files{"a": "1\n"})
	r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: workspace.None})
	equal(t, "files", read(t, dir), files{"a": "1\n"})
	gittest.Git(t, dir, "init", "--quiet")
	files{"a": "2\n"}.write(t, dir)
	check(t, r.apply(r.patch(), true))
	equal(t, "files", read(t, dir), files{"a": "1\n"})
}

func TestNestedRepositoriesCountAsFolders(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"was-a-file": "x"})
	tracker := track(t, dir)
	checkpoint(t, tracker)
	check(t, os.Remove(filepath.Join(dir, "was-a-file")))
	files{"bare/a": "x", "full/a": "x", "full/.gitignore": "junk", "full/junk": "x", "full/deep/a": "x", "was-a-file/a": "x"}.write(t, dir)
	for _, nested := range []string{"bare", "empty", "full", "was-a-file"} {
		gittest.Git(t, dir, "init", "--quiet", "--template=", nested)
	}
	gittest.Commit(t, filepath.Join(dir, "full"), "Inner")
	gittest.Commit(t, filepath.Join(dir, "was-a-file"), "Inner")
	gittest.Git(t, dir, "init", "--quiet", "--template=", "full/deep")
	want := []string{"bare/a", "full/.gitignore", "full/a", "full/deep/a", "was-a-file/a"}
	equal(t, "files", treeNames(t, dir, checkpoint(t, tracker).Tree), want)

	gittest.Git(t, dir, "-c", "advice.addEmbeddedRepo=false", "add", "full")
	files{"full/a": "changed"}.write(t, dir)
	for _, tracker := range []*workspace.Tracker{tracker, track(t, dir)} {
		tree := checkpoint(t, tracker).Tree
		equal(t, "files", treeNames(t, dir, tree), want)
		equal(t, "content", gittest.Git(t, dir, "show", tree+":full/a"), "changed")
	}
}

func TestNoStateOfTheIndexHidesAChange(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][][]string{
		"assume unchanged": {{"update-index", "--assume-unchanged", "in/a"}},
		"skip worktree":    {{"update-index", "--skip-worktree", "in/a"}},
		"split index":      {{"config", "core.splitIndex", "true"}, {"update-index", "--split-index"}},
		"sparse index":     {{"sparse-checkout", "set", "--sparse-index", "in"}},
		"intent to add":    {{"rm", "--quiet", "--cached", "in/a"}, {"add", "-N", "in/a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := repository(t, files{"in/a": "old", "out/b": "old"})
			for _, args := range commands {
				gittest.Git(t, dir, args...)
			}
			tracker := track(t, dir)
			base := checkpoint(t, tracker)
			equal(t, "base", base.Tree, gittest.Git(t, dir, "rev-parse", "HEAD^{tree}"))
			files{"in/a": "new"}.write(t, dir)
			changes, err := tracker.Changes(t.Context(), base.Tree, checkpoint(t, tracker).Tree)
			check(t, err)
			equal(t, "changes", changes, []workspace.Change{{Path: "in/a", Status: workspace.Modified, Added: 1, Deleted: 1}})
		})
	}
}

func TestAConflictedMergeIsCheckpointedAsItIsOnDisk(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"a": "base\n"})
	files{"a": "stashed\n"}.write(t, dir)
	theirs := gittest.Git(t, dir, "stash", "create")
	files{"a": "ours\n"}.write(t, dir)
	gittest.Commit(t, dir, "Ours")
	gittest.Git(t, dir, "read-tree", "-m", "HEAD~", "HEAD", theirs)
	files{"a": "markers"}.write(t, dir)
	equal(t, "content", gittest.Git(t, dir, "show", checkpoint(t, track(t, dir)).Tree+":a"), "markers")
}

func TestNewFilesLeaveOnceTheyAreIgnoredButOriginalOnesStay(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	files{"users.out": "x", "pipe": "x"}.write(t, dir)
	tracker := track(t, dir)
	checkpoint(t, tracker)
	files{"build.out": "x"}.write(t, dir)
	checkpoint(t, tracker)
	files{".gitignore": "*.out\n"}.write(t, dir)
	check(t, os.Remove(filepath.Join(dir, "pipe")))
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	equal(t, "files", treeNames(t, dir, checkpoint(t, tracker).Tree), []string{".gitignore", "README.md", "users.out"})
}

func TestRestoreUndoesAllButIgnoredFiles(t *testing.T) {
	t.Parallel()
	for name, dir := range map[string]string{"repository": withFilter(t), "plain": gittest.Dir(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files{".gitignore": ".env\n", ".env": "only copy", "sub/.env": "too", "a.secret": "def\n", "crlf": "a\r\n", "run": "#!x", "dir/a": "x"}.write(t, dir)
			tracker := track(t, dir)
			cp, want := checkpoint(t, tracker), read(t, dir)
			check(t, os.Remove(filepath.Join(dir, ".gitignore")))
			files{"a.secret": "spoilt", "crlf": "b\n", "run": "x", "dir": "-> crlf", "out/new": "x", "out/.gitignore": "new", "sub/.gitignore": "!.env"}.write(t, dir)
			check(t, tracker.Restore(t.Context(), cp))
			equal(t, "files", read(t, dir), want)
			equal(t, "tree", checkpoint(t, tracker).Tree, cp.Tree)
		})
	}
}

func TestRestoreKeepsWhatItUndoes(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"a": "1"})
	tracker := track(t, dir)
	cp := checkpoint(t, tracker)
	for _, edit := range []string{"first", "second"} {
		files{"mine": edit}.write(t, dir)
		check(t, tracker.Restore(t.Context(), cp))
	}
	equal(t, "the earlier edit", gittest.Git(t, dir, "show", "refs/contractor/run/undone~:mine"), "first")
	equal(t, "the later edit", gittest.Git(t, dir, "show", "refs/contractor/run/undone:mine"), "second")
}

func TestChangesDescribeEachFile(t *testing.T) {
	t.Parallel()
	dir := folder(t, files{":edit": "1\n2\n", "gone": "bye\n", "old\tname": "same\n"})
	tracker := track(t, dir)
	base := checkpoint(t, tracker)
	check(t, os.Remove(filepath.Join(dir, "gone")))
	check(t, os.Rename(filepath.Join(dir, "old\tname"), filepath.Join(dir, "new\nname")))
	files{":edit": "1\n3\n4\n", "z.bin": "\x00"}.write(t, dir)
	changes, err := tracker.Changes(t.Context(), base.Tree, checkpoint(t, tracker).Tree)
	check(t, err)
	equal(t, "changes", changes, []workspace.Change{
		{Path: ":edit", Status: workspace.Modified, Added: 2, Deleted: 1},
		{Path: "gone", Status: workspace.Deleted, Deleted: 1},
		{Path: "new\nname", OldPath: "old\tname", Status: workspace.Renamed},
		{Path: "z.bin", Status: workspace.Added, Binary: true},
	})
}
