//go:build unix

package runs

import (
	"os"
	"strings"
	"testing"
)

func TestCleanKeepsWhateverOnlyTheWorkspaceHolds(t *testing.T) {
	t.Parallel()
	for reason, script := range map[string]string{
		"no branch holds": "git switch -q --detach; echo work >file; git add file; git commit -qm Work",
		"in no patch":     "echo work >file",
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			run, state := p.finish(script, 1)
			must(t, os.Remove(run.Path(PatchFile)))
			cleaned, err := run.Clean(t.Context(), CleanOptions{})
			if err != nil || cleaned.Removed || !strings.Contains(cleaned.Kept, reason) || p.m.Sh(state.Workspace, "cat file") != "work" {
				t.Errorf("got %+v, %v", cleaned, err)
			}
		})
	}
}
