//go:build unix

package workspace_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"example.com/runhost/harness/proc"
	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

func TestOpenFindsTheCheckoutFromBelowWhateverGitVariablesAreSet(t *testing.T) {
	t.Parallel()
	dir, other := repository(t, files{"sub/a": "a"}), gittest.New(t)
	gittest.Git(t, dir, "remote", "add", "origin", "https://example.test/o/r.git")
	env := append(gittest.Env(t), "GIT_DIR="+other+"/.git", "GIT_WORK_TREE="+other, "GIT_OBJECT_DIRECTORY="+other)
	repo, err := workspace.Open(t.Context(), filepath.Join(dir, "sub"), env)
	check(t, err)
	head, headErr := repo.Head(t.Context())
	branch, branchErr := repo.Branch(t.Context())
	origin, originErr := repo.Origin(t.Context())
	check(t, errors.Join(headErr, branchErr, originErr))
	equal(t, "facts", []string{repo.Root, head, branch, origin},
		[]string{dir, gittest.Git(t, dir, "rev-parse", "HEAD"), "main", "https://example.test/o/r.git"})
	for revision, want := range map[string]bool{head: true, head[:10]: true, "--all": false, "": false, gittest.Git(t, other, "rev-parse", "HEAD"): false} {
		got, err := repo.HasCommit(t.Context(), revision)
		check(t, err)
		equal(t, "HasCommit "+revision, got, want)
	}
}

func TestANewRepositoryHasNoHeadAndNoOrigin(t *testing.T) {
	t.Parallel()
	repo, err := workspace.Open(t.Context(), gittest.Init(t), gittest.Env(t))
	check(t, err)
	head, headErr := repo.Head(t.Context())
	origin, originErr := repo.Origin(t.Context())
	check(t, errors.Join(headErr, originErr))
	equal(t, "head and origin", head+origin, "")
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{t.TempDir(), gittest.Init(t, "--bare")} {
		if _, err := workspace.Open(t.Context(), dir, gittest.Env(t)); !errors.Is(err, workspace.ErrNotRepository) {
			t.Errorf("got %v, want ErrNotRepository", err)
		}
	}
	dir := gittest.New(t)
	if _, err := workspace.Open(t.Context(), dir, []string{"PATH=" + t.TempDir()}); !errors.Is(err, proc.ErrNotFound) {
		t.Errorf("without git on the given PATH: got %v", err)
	}
	_, err := workspace.Open(t.Context(), dir, withConfig(t, "[broken"))
	wantError(t, err, "bad config line")
}

func TestACheckoutOfAnotherUserWorks(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	dir := gittest.New(t)
	check(t, exec.Command("chown", "-R", "12345", dir).Run())
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	files{"README.md": "changed\n"}.write(t, r.Root)
	r.roundTrip()
	owned, err := exec.Command("find", filepath.Join(dir, "README.md"), "-user", "12345").Output()
	check(t, err)
	equal(t, "the patched file keeps its owner", len(owned) > 0, true)
}

func TestTheStateFolderIsHiddenButItsConfigCanBeCommitted(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t)
	check(t, workspace.HideStateDir(dir))
	check(t, workspace.HideStateDir(dir))
	files{".contractor/config.json": "{}"}.write(t, dir)
	equal(t, "status", gittest.Git(t, dir, "status", "--porcelain"), "")
	gittest.Git(t, dir, "add", "-f", ".contractor/config.json")
	equal(t, "status", gittest.Git(t, dir, "status", "--porcelain"), "A  .contractor/config.json")
}
