//go:build unix

package git_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
	"example.com/runhost/internal/git/gittest"
)

func TestOpenFindsTheCheckoutFromBelowWhateverGitVariablesAreSet(t *testing.T) {
	t.Parallel()
	dir, other := gittest.Repository(t, gittest.Files{"sub/a": "a"}), gittest.New(t)
	gittest.Git(t, dir, "remote", "add", "origin", "https://example.test/o/r.git")
	env := append(gittest.Env(t), "GIT_DIR="+other+"/.git", "GIT_WORK_TREE="+other, "GIT_OBJECT_DIRECTORY="+other)
	repo, err := git.Open(t.Context(), filepath.Join(dir, "sub"), env)
	gittest.Check(t, err)
	head, headErr := repo.Head(t.Context())
	branch, branchErr := repo.Branch(t.Context())
	origin, originErr := repo.Git.Origin(t.Context())
	gittest.Check(t, errors.Join(headErr, branchErr, originErr))
	gittest.Equal(t, "facts", []string{repo.Root, head, branch, origin},
		[]string{dir, gittest.Git(t, dir, "rev-parse", "HEAD"), "main", "https://example.test/o/r.git"})
	for revision, want := range map[string]bool{head: true, head[:10]: true, "--all": false, "": false, gittest.Git(t, other, "rev-parse", "HEAD"): false} {
		got, err := repo.HasCommit(t.Context(), revision)
		gittest.Check(t, err)
		gittest.Equal(t, "HasCommit "+revision, got, want)
	}
}

func TestANewRepositoryHasNoHeadAndNoOrigin(t *testing.T) {
	t.Parallel()
	repo, err := git.Open(t.Context(), gittest.Init(t), gittest.Env(t))
	gittest.Check(t, err)
	head, headErr := repo.Head(t.Context())
	origin, originErr := repo.Git.Origin(t.Context())
	gittest.Check(t, errors.Join(headErr, originErr))
	gittest.Equal(t, "head and origin", head+origin, "")
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{t.TempDir(), gittest.Init(t, "--bare")} {
		if _, err := git.Open(t.Context(), dir, gittest.Env(t)); !errors.Is(err, git.ErrNotRepository) {
			t.Errorf("got %v, want ErrNotRepository", err)
		}
	}
	dir := gittest.New(t)
	if _, err := git.Open(t.Context(), dir, []string{"PATH=" + t.TempDir()}); !errors.Is(err, proc.ErrNotFound) {
		t.Errorf("without git on the given PATH: got %v", err)
	}
	_, err := git.Open(t.Context(), dir, gittest.EnvWith(t, "[broken"))
	gittest.WantError(t, err, "bad config line")
}

func TestTheStateFolderIsHiddenButItsConfigCanBeCommitted(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	gittest.Check(t, files.HideStateDir(dir))
	gittest.Check(t, files.HideStateDir(dir))
	gittest.Files{".contractor/config.json": "{}"}.Write(t, dir)
	gittest.Equal(t, "status", gittest.Git(t, dir, "status", "--porcelain"), "")
	gittest.Git(t, dir, "add", "-f", ".contractor/config.json")
	gittest.Equal(t, "status", gittest.Git(t, dir, "status", "--porcelain"), "A  .contractor/config.json")
}

func TestAnEmptyGitFolderIsNoTop(t *testing.T) {
	t.Parallel()
	dir := gittest.Repository(t, gittest.Files{"sub/deep/a": "a"})
	gittest.Check(t, os.Mkdir(filepath.Join(dir, "sub", ".git"), 0o777))
	gittest.Equal(t, "the top", git.NearestTop(filepath.Join(dir, "sub", "deep")), dir)
}
