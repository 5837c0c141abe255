//go:build unix

package workspace_test

import (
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
