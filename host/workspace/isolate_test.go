//go:build unix

package workspace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

var copyingModes = []workspace.Isolation{workspace.Worktree, workspace.Snapshot}

func inBothModes(t *testing.T, test func(*testing.T, workspace.Isolation)) {
	t.Helper()
	for _, mode := range copyingModes {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func TestAutoPicksAWorktreeOnlyForACleanRepository(t *testing.T) {
	t.Parallel()
	dirty := gittest.New(t)
	files{"draft": "x"}.write(t, dirty)
	ignored := filepath.Join(repository(t, files{".gitignore": "scratch\n", "scratch/a": "x"}), "scratch")
	for name, tc := range map[string]struct {
		dir  string
		want workspace.Isolation
	}{
		"clean":          {gittest.New(t), workspace.Worktree},
		"sha256":         {gittest.New(t, "--object-format=sha256"), workspace.Worktree},
		"dirty":          {dirty, workspace.Snapshot},
		"no commit":      {gittest.Init(t), workspace.Snapshot},
		"plain":          {folder(t, files{"a": "x"}), workspace.Snapshot},
		"empty":          {gittest.Dir(t), workspace.Snapshot},
		"ignored folder": {ignored, workspace.Snapshot},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plan, err := workspace.Choose(t.Context(), workspace.IsolateConfig{Dir: tc.dir, Env: gittest.Env(t)})
			check(t, err)
			r := isolate(t, workspace.IsolateConfig{Dir: tc.dir})
			equal(t, "plan", r.Plan, plan)
			equal(t, "isolation", r.Isolation, tc.want)
			equal(t, "files", read(t, r.Root), read(t, tc.dir))
			equal(t, "the agent's status", gittest.Git(t, r.Root, "status", "--porcelain"), "")
			files{"committed.bin": "\x00\x01"}.write(t, r.Root)
			gittest.Commit(t, r.Root, "Work")
			files{"uncommitted": "x"}.write(t, r.Root)
			r.roundTrip()
		})
	}
}

func TestTheAgentStartsInTheCounterpartOfAFolderBelowTheRoot(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := gittest.New(t)
		sub := filepath.Join(dir, "a", "b")
		check(t, workspace.HideStateDir(sub))
		r := isolate(t, workspace.IsolateConfig{Dir: sub, Isolation: mode})
		equal(t, "folders", []string{r.Source, r.Dir}, []string{dir, filepath.Join(r.Root, "a", "b")})
		equal(t, "left out", r.LeftOut, nil)
		equal(t, "files", read(t, r.Root), files{"README.md": "# Sample\n"})
		check(t, os.WriteFile(filepath.Join(r.Dir, "new"), []byte("x"), 0o666))
		check(t, r.apply(r.patch(), false))
		equal(t, "content", gittest.Read(t, sub, "new"), "x")
	})
}

func TestIgnoredFilesStayOutUnlessIncludedAndNeverEnterThePatch(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := repository(t, files{".gitignore": ".env\ndeps/\nbuild/\n", "out": "-> ../elsewhere"})
		files{".env": "secret", "deps/a/b": "x", "build/a": "x"}.write(t, dir)
		r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode, Include: []string{".env", "deps/a", filepath.Join(dir, "deps")}})
		equal(t, "left out", r.LeftOut, []workspace.Omission{{Path: "out", Reason: "link that leads out of the workspace"}, {Path: "build", Reason: "ignored"}})
		equal(t, "included", gittest.Read(t, r.Root, ".env")+gittest.Read(t, r.Root, "deps/a/b"), "secretx")
		files{".gitignore": "", ".env": "changed"}.write(t, r.Root)
		gittest.Git(t, r.Root, "add", "-f", ".env")
		equal(t, "files", treeNames(t, r.Root, checkpoint(t, r.tracker()).Tree), []string{".gitignore", "out"})
	})
}

func TestWhatIsLeftOutIsListedUpToABound(t *testing.T) {
	t.Parallel()
	content := files{".gitignore": "*.o\n", "src/a.c": "x"}
	for i := range 60 {
		content[fmt.Sprintf("src/%d.o", i)] = "x"
	}
	dir := folder(t, content)
	check(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	equal(t, "first", r.LeftOut[0], workspace.Omission{Path: "pipe", Reason: "socket, pipe or device"})
	equal(t, "counts", []int{len(r.LeftOut), r.MoreLeftOut, len(read(t, r.Root))}, []int{50, 11, 2})
}

func TestSubmodulesArriveAsFilesAndTheirChangesApply(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := withSubmodule(t)
		r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode})
		equal(t, "the agent's status", gittest.Git(t, r.Root, "status", "--porcelain"), "")
		equal(t, "content", gittest.Read(t, r.Root, "lib/lib.c"), "one\n")
		files{"lib/lib.c": "two\n", "lib/new.c": "x"}.write(t, r.Root)
		r.roundTrip()
		check(t, r.Remove(t.Context(), r.env))

		gittest.Git(t, dir, "submodule", "--quiet", "deinit", "-f", "lib")
		equal(t, "left out", isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode}).LeftOut,
			[]workspace.Omission{{Path: "lib", Reason: "submodule that is not checked out"}})
	})
}

func TestAWorktreeOfADirtyRepositorySaysWhatItLacks(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{".gitattributes": "* text=auto\n", "a": "committed\n"})
	files{"a": "draft\n"}.write(t, dir)
	r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: workspace.Worktree})
	equal(t, "left out", r.LeftOut, []workspace.Omission{{Path: "a", Reason: "not committed"}})
	equal(t, "content", gittest.Read(t, r.Root, "a"), "committed\n")
}

func TestASnapshotOutlivesWhatTheSourcePrunes(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	files{"staged": "only staged"}.write(t, dir)
	gittest.Git(t, dir, "add", "staged")
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	gittest.Git(t, dir, "rm", "--quiet", "-f", "staged")
	gittest.Git(t, dir, "commit", "--quiet", "--amend", "-m", "Rewritten")
	gittest.Git(t, dir, "reflog", "expire", "--expire=now", "--all")
	gittest.Git(t, dir, "gc", "--quiet", "--prune=now")
	gittest.Git(t, r.Root, "fsck", "--no-dangling")
	equal(t, "history", gittest.Git(t, r.Root, "log", "-1", "--format=%s", "HEAD~"), "Start")
}

func TestAFailingCheckoutLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir := withFilter(t)
	gittest.Git(t, dir, "config", "filter.rot.smudge", "no-such-filter-command")
	gittest.Git(t, dir, "config", "filter.rot.required", "true")
	cfg := complete(t, workspace.IsolateConfig{Dir: dir})
	_, err := workspace.Isolate(t.Context(), cfg)
	wantError(t, err, "no-such-filter-command")
	assertNoTrace(t, dir, cfg.Root)
}

func assertNoTrace(t *testing.T, source, root string) {
	t.Helper()
	if _, err := os.Lstat(root); err == nil {
		t.Errorf("%s still exists", root)
	}
	registered, _ := os.ReadDir(filepath.Join(source, ".git", "worktrees"))
	equal(t, "registrations", len(registered), 0)
	equal(t, "private refs", gittest.Git(t, source, "for-each-ref", "refs/contractor"), "")
}

func TestIsolateRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	for want, cfg := range map[string]workspace.IsolateConfig{
		"use auto, worktree":     {Dir: dir, Isolation: "docker"},
		"use snapshot isolation": {Dir: t.TempDir(), Isolation: workspace.Worktree},
		"does not exist":         {Dir: dir, Include: []string{"missing"}},
		"inside " + dir:          {Dir: dir, Include: []string{".."}},
		"outside .git":           {Dir: dir, Include: []string{".git/config"}},
		"belong in the patch":    {Dir: dir, Include: []string{"README.md"}},
	} {
		_, err := workspace.Isolate(t.Context(), complete(t, cfg))
		wantError(t, err, want)
	}
	cfg := complete(t, workspace.IsolateConfig{Dir: dir})
	cfg.Root = folder(t, files{"precious": "x"})
	_, err := workspace.Isolate(t.Context(), cfg)
	wantError(t, err, "exists")
	equal(t, "files", read(t, cfg.Root), files{"precious": "x"})
}

func TestManyRunsShareOneRepository(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	var group errgroup.Group
	var root string
	for i := range 12 {
		cfg := complete(t, workspace.IsolateConfig{Dir: dir, Name: fmt.Sprint("run", i), Isolation: copyingModes[i%4/3]})
		root = cfg.Root
		group.Go(func() error {
			w, err := workspace.Isolate(t.Context(), cfg)
			if err != nil {
				return err
			}
			return w.Remove(t.Context(), cfg.Env)
		})
	}
	check(t, group.Wait())
	assertNoTrace(t, dir, root)
}

func TestHoldingsShowWhatRemovalWouldLose(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, mode workspace.Isolation) {
		dir := gittest.New(t)
		r := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: mode})
		holdings := func() []any {
			h, err := r.Holdings(t.Context(), r.env)
			check(t, err)
			return []any{h.Checkpoint.Tree != r.Base.Tree, h.Commits, h.Stranded}
		}
		equal(t, "untouched", holdings(), []any{false, 0, 0})
		gittest.Commit(t, r.Root, "Work")
		files{"README.md": "stashed"}.write(t, r.Root)
		gittest.Git(t, r.Root, "stash", "--quiet")
		files{"untracked": "x"}.write(t, r.Root)
		stranded := map[workspace.Isolation]int{workspace.Snapshot: 2}[mode] // a worktree's stash is the user's
		equal(t, "after work", holdings(), []any{true, 1, stranded})

		attempt, err := workspace.Track(t.Context(), workspace.TrackConfig{Dir: r.Dir, StateDir: t.TempDir(), Name: r.Name + "/1", Env: r.env})
		check(t, err)
		checkpoint(t, attempt)
		check(t, r.Remove(t.Context(), r.env))
		check(t, r.Remove(t.Context(), r.env))
		assertNoTrace(t, dir, r.Root)
	})
}

func TestRemoveDeletesNoFolderButItsOwnWorkspace(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	direct := isolate(t, workspace.IsolateConfig{Dir: dir, Isolation: workspace.None})
	check(t, direct.Remove(t.Context(), direct.env))
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	edited := r.Workspace
	edited.Root = dir
	wantError(t, edited.Remove(t.Context(), r.env), "by hand")
	equal(t, "files", read(t, dir), files{"README.md": "# Sample\n"})

	check(t, os.RemoveAll(r.Root))
	check(t, r.Remove(t.Context(), r.env))
	assertNoTrace(t, dir, r.Root)
}

func TestAnUntouchedWorktreeEqualsItsBase(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][]string{
		"as committed": {"status"},
		"converted":    {"config", "core.autocrlf", "true"},
		"no links":     {"config", "core.symlinks", "false"},
		"sparse":       {"sparse-checkout", "set", "in"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := repository(t, files{".gitattributes": "* text=auto\n", ".contractor/config.json": "{}", "in/a": "a\n", "out/b": "#!b\n", "link": "-> in"})
			gittest.Git(t, dir, commands...)
			check(t, os.Remove(filepath.Join(dir, "in/a")))
			gittest.Git(t, dir, "restore", "in/a")
			r := isolate(t, workspace.IsolateConfig{Dir: dir})
			equal(t, "isolation", r.Isolation, workspace.Worktree)
			equal(t, "tree", checkpoint(t, r.tracker()).Tree, r.Base.Tree)
		})
	}
}

func TestAWorktreeSaysThatItLacksEditsWhichGitWasToldToOverlook(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"assumed": "1\n", "skipped": "1\n", "unedited": "1\n"})
	gittest.Git(t, dir, "update-index", "--assume-unchanged", "assumed")
	gittest.Git(t, dir, "update-index", "--skip-worktree", "skipped", "unedited")
	files{"assumed": "2\n", "skipped": "local\n"}.write(t, dir)
	equal(t, "left out", isolate(t, workspace.IsolateConfig{Dir: dir}).LeftOut,
		[]workspace.Omission{{Path: "assumed", Reason: "not committed"}, {Path: "skipped", Reason: "not committed"}})
}
