//go:build unix

package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

func TestRemovalIsNotStoppedByTheLockOfAKilledGit(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"kept": "x"})
	r := isolate(t, workspace.IsolateConfig{Dir: dir})
	attempt := "refs/contractor/" + r.Name + "/1/checkpoints"
	gittest.Git(t, dir, "update-ref", attempt, "HEAD")
	othersLock := ".git/refs/contractor/" + r.Name + "-other/checkpoints.lock"
	files{".git/" + attempt + ".lock": "", othersLock: "held"}.write(t, dir)

	check(t, r.Remove(t.Context(), r.env))
	equal(t, "refs", gittest.Git(t, dir, "for-each-ref", "refs/contractor"), "")
	equal(t, "another run's lock", gittest.Read(t, dir, othersLock), "held")
}

func TestAWorkspaceWhoseGitWasMadeAnewIsKeptAndNamesItsMend(t *testing.T) {
	inEveryKind(t, files{"text": "old"}, func(t *testing.T, r run) {
		dotGit := filepath.Join(r.Root, ".git")
		files{"text": "agent"}.write(t, r.Root)
		check(t, os.RemoveAll(dotGit))
		gittest.Git(t, r.Root, "init", "--quiet")

		_, err := r.Holdings(t.Context(), r.env)
		switch r.Isolation {
		case workspace.None:
			check(t, err) // a plain folder's checkpoints lie elsewhere
		case workspace.Snapshot:
			wantError(t, err, "copy what you need")
		default:
			link := "gitdir: " + r.GitDir
			wantError(t, err, link)
			check(t, os.RemoveAll(dotGit))
			files{".git": link + "\n"}.write(t, r.Root)
			r.roundTrip()
		}
	})
}
