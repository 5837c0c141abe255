//go:build unix

package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

func TestAbandonRemovesOneWorkspaceAndLeavesItsNeighbour(t *testing.T) {
	t.Parallel()
	for _, isolation := range []workspace.Isolation{workspace.Worktree, workspace.Snapshot, workspace.None} {
		dir := repository(t, files{"a": "1\n"})
		isolate := func(name string) workspace.IsolateConfig {
			cfg := workspace.IsolateConfig{
				Dir: dir, Isolation: isolation, Name: name, Env: gittest.Env(t),
				Root: filepath.Join(gittest.Dir(t), "same-name"), StateDir: gittest.Dir(t),
			}
			_, err := workspace.Isolate(t.Context(), cfg)
			check(t, err)
			return cfg
		}
		known := func() string { return gittest.Git(t, dir, "worktree", "list") + gittest.Git(t, dir, "for-each-ref") }
		isolate("neighbour")
		before := known()

		cfg := isolate("killed")
		check(t, workspace.Abandon(t.Context(), cfg))
		check(t, workspace.Abandon(t.Context(), cfg))
		_, err := os.Stat(cfg.Root)
		equal(t, "the workspace is gone", os.IsNotExist(err), true)
		equal(t, "worktrees and refs", known(), before)
		equal(t, "the user's files", read(t, dir), files{"a": "1\n"})
	}
}

func TestAbandonRemovesARegistrationThatGitNeverFinished(t *testing.T) {
	t.Parallel()
	dir := repository(t, files{"a": "1\n"})
	registry := filepath.Join(dir, ".git", "worktrees")
	files{"killed/locked": "initializing", "another/locked": "initializing"}.write(t, registry)
	check(t, workspace.Abandon(t.Context(), workspace.IsolateConfig{
		Dir: dir, Name: "killed", Env: gittest.Env(t), Root: filepath.Join(gittest.Dir(t), "killed"), StateDir: gittest.Dir(t),
	}))
	equal(t, "registrations", read(t, registry), files{"another/locked": "initializing"})
}
