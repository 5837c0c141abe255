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

// twins returns a file whose first block has the given line. With "old" both are alike, so a hunk for one fits the other.
func twins(first string) string {
	block := func(line string) string { return "a\nb\nc\n" + line + "\nd\ne\nf\n" }
	return "one\n" + block(first) + "two\n" + block("old")
}

// inEveryKind runs a test for each place in which a workspace can keep its objects.
func inEveryKind(t *testing.T, f files, test func(*testing.T, run)) {
	t.Parallel()
	for name, isolated := range map[string]func(*testing.T) workspace.IsolateConfig{
		"worktree": func(t *testing.T) workspace.IsolateConfig { return workspace.IsolateConfig{Dir: repository(t, f)} },
		"snapshot": func(t *testing.T) workspace.IsolateConfig { return workspace.IsolateConfig{Dir: folder(t, f)} },
		"none": func(t *testing.T) workspace.IsolateConfig {
			return workspace.IsolateConfig{Dir: folder(t, f), Isolation: workspace.None}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, isolate(t, isolated(t)))
		})
	}
}

func TestAChangeNeverLandsOnLinesThatOnlyLookLikeItsOwn(t *testing.T) {
	inEveryKind(t, files{"text": twins("old")}, func(t *testing.T, r run) {
		files{"text": twins("agent")}.write(t, r.Root)
		patch := r.patch()
		files{"text": twins("user")}.write(t, r.Source)
		wantError(t, r.apply(patch, false), `conflicts with later changes to "text"`)
		equal(t, "after a conflict", gittest.Read(t, r.Source, "text"), twins("user"))

		files{"text": twins("agent") + "user\n"}.write(t, r.Source)
		equal(t, "applying twice", errors.Is(r.apply(patch, false), workspace.ErrAlreadyApplied), true)
	})
}

func TestAnEditNearTheAgentsIsMergedThroughARenameAndBack(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"text": lines(nil)})})
	check(t, os.Remove(filepath.Join(r.Root, "text")))
	files{"tool": "#!" + lines(map[int]string{2: "agent"})}.write(t, r.Root)
	patch, edited := r.patch(), files{"text": lines(map[int]string{4: "user"})}
	edited.write(t, r.Source)
	check(t, r.apply(patch, false))
	equal(t, "merged", read(t, r.Source), files{"tool": "#!" + lines(map[int]string{2: "agent", 4: "user"})})
	check(t, r.apply(patch, true))
	equal(t, "reversed", read(t, r.Source), edited)
}

func TestAChangeThatBothMadeIsKeptOnceAndGoesWithTheReverse(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"text": lines(nil)})})
	files{"text": lines(map[int]string{2: "both", 10: "agent"})}.write(t, r.Root)
	patch := r.patch()
	files{"text": lines(map[int]string{2: "both", 17: "user"})}.write(t, r.Source)
	check(t, r.apply(patch, false))
	equal(t, "merged", gittest.Read(t, r.Source, "text"), lines(map[int]string{2: "both", 10: "agent", 17: "user"}))
	check(t, r.apply(patch, true))
	equal(t, "reversed", gittest.Read(t, r.Source, "text"), lines(map[int]string{17: "user"}))
}

func TestAnEditedFileIsStillMergedOnceTheWorkspaceIsRemoved(t *testing.T) {
	inEveryKind(t, files{"text": twins("old")}, func(t *testing.T, r run) {
		files{"text": twins("agent")}.write(t, r.Root)
		patch := r.patch()
		check(t, r.Remove(t.Context(), r.env))
		if r.Repository {
			gittest.Git(t, r.Source, "prune")
		}
		r.mergesByPlace(patch, "text")
	})
}

func TestAnEditedFileIsMergedThoughItIsStoredThroughAFilter(t *testing.T) {
	t.Parallel()
	dir := withFilter(t)
	files{"a.secret": twins("old")}.write(t, dir)
	gittest.Commit(t, dir, "Add twins")
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	files{"a.secret": twins("agent")}.write(t, r.Root)
	r.mergesByPlace(r.patch(), "a.secret")
}

// mergesByPlace shows that a patch of the first twin spares the second, and keeps the user's other edits both ways.
func (r run) mergesByPlace(patch, name string) {
	r.t.Helper()
	files{name: twins("user")}.write(r.t, r.Source)
	wantError(r.t, r.apply(patch, false), `conflicts with later changes to "`+name+`"; nothing`)

	files{name: "user\n" + twins("old")}.write(r.t, r.Source)
	check(r.t, r.apply(patch, false))
	equal(r.t, "merged", gittest.Read(r.t, r.Source, name), "user\n"+twins("agent"))
	check(r.t, r.apply(patch, true))
	equal(r.t, "reversed", gittest.Read(r.t, r.Source, name), "user\n"+twins("old"))
}

func TestWithoutItsVersionsAnEditedFileIsMergedFromTheCheckpointsOrElseByItsHunks(t *testing.T) {
	t.Parallel()
	r := isolate(t, workspace.IsolateConfig{Dir: folder(t, files{"text": twins("old")})})
	files{"text": twins("agent")}.write(t, r.Root)
	patch := r.patch()
	check(t, os.RemoveAll(filepath.Join(r.StateDir, "versions")))
	r.mergesByPlace(patch, "text")

	check(t, r.Remove(t.Context(), r.env))
	check(t, r.apply(patch, false))
	equal(t, "by its hunks", gittest.Read(t, r.Source, "text"), "user\n"+twins("agent"))
}
