//go:build unix

package runs

import (
	"strings"
	"testing"
)

func TestCleanKeepsWhateverOnlyTheWorkspaceHolds(t *testing.T) {
	t.Parallel()
	for reason, script := range map[string]string{
		"no branch holds":   "git switch -q --detach; echo work >file; git add file; git commit -qm Work",
		"in no patch":       "true",
		"in the stash":      "echo draft >>README.md; git stash -q; echo work >file",
		"on other branches": "git switch -q main; git commit -q --allow-empty -m Work; git switch -q -; echo work >file",
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			run, state := p.finish(script, 1)
			p.m.Sh(state.Workspace, "echo work >file")
			cleaned, err := run.Clean(t.Context(), CleanOptions{})
			if err != nil || cleaned.Removed || !strings.Contains(cleaned.Kept, reason) || p.m.Sh(state.Workspace, "cat file") != "work" {
				t.Errorf("got %+v, %v", cleaned, err)
			}
		})
	}
}
