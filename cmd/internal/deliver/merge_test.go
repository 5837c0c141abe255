//go:build unix

package deliver_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/cmd/internal/workspace/workspacetest"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/git/gittest"
)

// twins returns a file whose first block has the given line. With "old" both are alike, so a hunk for one fits the other.
func twins(first string) string {
	block := func(line string) string { return "a\nb\nc\n" + line + "\nd\ne\nf\n" }
	return "one\n" + block(first) + "two\n" + block("old")
}

// inEveryKind runs a test for each place in which a workspace can keep its objects.
func inEveryKind(t *testing.T, f gittest.Files, test func(*testing.T, workspacetest.Run)) {
	t.Parallel()
	for name, isolated := range map[string]func(*testing.T) workspace.Config{
		"worktree": func(t *testing.T) workspace.Config { return workspace.Config{Dir: gittest.Repository(t, f)} },
		"snapshot": func(t *testing.T) workspace.Config { return workspace.Config{Dir: gittest.Folder(t, f)} },
		"none": func(t *testing.T) workspace.Config {
			return workspace.Config{Dir: gittest.Folder(t, f), Isolation: workspace.None}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, workspacetest.Isolate(t, isolated(t)))
		})
	}
}

func TestAChangeNeverLandsOnLinesThatOnlyLookLikeItsOwn(t *testing.T) {
	inEveryKind(t, gittest.Files{"text": twins("old")}, func(t *testing.T, r workspacetest.Run) {
		gittest.Files{"text": twins("agent")}.Write(t, r.Root)
		patch := r.Patch()
		gittest.Files{"text": twins("user")}.Write(t, r.Source)
		gittest.WantError(t, r.Apply(patch, false), `conflicts with later changes to "text"`)
		gittest.Equal(t, "after a conflict", gittest.Read(t, r.Source, "text"), twins("user"))

		gittest.Files{"text": twins("agent") + "user\n"}.Write(t, r.Source)
		gittest.Equal(t, "applying twice", errors.Is(r.Apply(patch, false), deliver.ErrAlreadyApplied), true)
	})
}

func TestAnEditNearTheAgentsIsMergedThroughARenameAndBack(t *testing.T) {
	t.Parallel()
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, gittest.Files{"text": lines(nil)})})
	gittest.Check(t, os.Remove(filepath.Join(r.Root, "text")))
	gittest.Files{"tool": "#!" + lines(map[int]string{2: "agent"})}.Write(t, r.Root)
	patch, edited := r.Patch(), gittest.Files{"text": lines(map[int]string{4: "user"})}
	edited.Write(t, r.Source)
	gittest.Check(t, r.Apply(patch, false))
	gittest.Equal(t, "merged", gittest.ReadAll(t, r.Source), gittest.Files{"tool": "#!" + lines(map[int]string{2: "agent", 4: "user"})})
	gittest.Check(t, r.Apply(patch, true))
	gittest.Equal(t, "reversed", gittest.ReadAll(t, r.Source), edited)
}

func TestAChangeThatBothMadeIsKeptOnceAndGoesWithTheReverse(t *testing.T) {
	t.Parallel()
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, gittest.Files{"text": lines(nil)})})
	gittest.Files{"text": lines(map[int]string{2: "both", 10: "agent"})}.Write(t, r.Root)
	patch := r.Patch()
	gittest.Files{"text": lines(map[int]string{2: "both", 17: "user"})}.Write(t, r.Source)
	gittest.Check(t, r.Apply(patch, false))
	gittest.Equal(t, "merged", gittest.Read(t, r.Source, "text"), lines(map[int]string{2: "both", 10: "agent", 17: "user"}))
	gittest.Check(t, r.Apply(patch, true))
	gittest.Equal(t, "reversed", gittest.Read(t, r.Source, "text"), lines(map[int]string{17: "user"}))
}

func TestAnEditedFileIsStillMergedOnceTheWorkspaceIsRemoved(t *testing.T) {
	inEveryKind(t, gittest.Files{"text": twins("old")}, func(t *testing.T, r workspacetest.Run) {
		gittest.Files{"text": twins("agent")}.Write(t, r.Root)
		patch := r.Patch()
		gittest.Check(t, r.Remove())
		if r.Repository {
			gittest.Git(t, r.Source, "prune")
		}
		mergesByPlace(t, r, patch, "text")
	})
}

func TestAnEditedFileIsMergedThoughItIsStoredThroughAFilter(t *testing.T) {
	t.Parallel()
	dir := gittest.WithFilter(t)
	gittest.Files{"a.secret": twins("old")}.Write(t, dir)
	gittest.Commit(t, dir, "Add twins")
	r := workspacetest.Isolate(t, workspace.Config{Dir: dir})
	gittest.Files{"a.secret": twins("agent")}.Write(t, r.Root)
	mergesByPlace(t, r, r.Patch(), "a.secret")
}

// mergesByPlace shows that a patch of the first twin spares the second, and keeps the user's other edits both ways.
func mergesByPlace(t *testing.T, r workspacetest.Run, patch checkpoint.Patch, name string) {
	t.Helper()
	gittest.Files{name: twins("user")}.Write(t, r.Source)
	gittest.WantError(t, r.Apply(patch, false), `conflicts with later changes to "`+name+`"; nothing`)

	gittest.Files{name: "user\n" + twins("old")}.Write(t, r.Source)
	gittest.Check(t, r.Apply(patch, false))
	gittest.Equal(t, "merged", gittest.Read(t, r.Source, name), "user\n"+twins("agent"))
	gittest.Check(t, r.Apply(patch, true))
	gittest.Equal(t, "reversed", gittest.Read(t, r.Source, name), "user\n"+twins("old"))
}

func TestWithoutItsVersionsAnEditedFileIsMergedFromTheCheckpointsOrElseRefused(t *testing.T) {
	t.Parallel()
	r := workspacetest.Isolate(t, workspace.Config{Dir: gittest.Folder(t, gittest.Files{"text": twins("old")})})
	gittest.Files{"text": twins("agent")}.Write(t, r.Root)
	patch := r.Patch()
	gittest.Check(t, os.RemoveAll(patch.Versions))
	mergesByPlace(t, r, patch, "text")

	// The hunk would fit the second twin.
	gittest.Check(t, r.Remove())
	gittest.Files{"text": twins("user")}.Write(t, r.Source)
	gittest.WantError(t, r.Apply(patch, false), "the versions that a merge needs are gone")
	gittest.Equal(t, "text", gittest.Read(t, r.Source, "text"), twins("user"))
}
