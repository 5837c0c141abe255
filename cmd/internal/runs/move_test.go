//go:build unix

package runs

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/git/gittest"
	"example.com/runhost/protocol"
)

func TestARestoredRunIsChargedWhatWasSpentAfterItsSavepoint(t *testing.T) {
	t.Parallel()
	origin, env := gittest.New(t), gittest.Env(t)
	machine := func() (Store, config.Launch) {
		dir := gittest.Dir(t)
		gittest.Git(t, dir, "clone", "--quiet", origin, "repo")
		options := protocol.Options{Route: []protocol.Candidate{{Agent: "codex"}}, Budget: &protocol.Budget{USD: 5 * protocol.Dollar}}
		return Store{Dir: dir, Env: env, Clones: true}, config.Launch{Dir: filepath.Join(dir, "repo"), Task: "Mend it.", Isolation: workspace.None, Options: options}
	}
	here, launch := machine()
	first, err := here.Create(t.Context(), launch, "")
	if err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(first.Run.Path(journal.File))
	if first.Abandon(os.ErrClosed); err != nil {
		t.Fatal(err)
	}

	there, launch := machine()
	launch.Options.Route = []protocol.Candidate{{Agent: "claude"}}
	heard := protocol.Spend{SpentUSD: 3 * protocol.Dollar, PaidUSD: protocol.Dollar, SpentTokens: 700}
	run, err := there.Restore(t.Context(), launch, Remains{Journal: bytes.NewReader(saved), Spend: heard, Rung: protocol.RungExact})
	if err != nil {
		t.Fatal(err)
	}
	next, err := run.TakeOver(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer next.Abandon(os.ErrClosed)
	state, err := run.State()
	if err != nil || state.Settled != heard || next.start.Options.Resume.Spend != heard || state.Workspace != launch.Dir || state.Attempts != 2 {
		t.Errorf("got %+v, %v; want %+v settled in %s", state, err, heard, launch.Dir)
	}
	if route := next.start.Options.Route; len(route) != 1 || route[0].Agent != "claude" {
		t.Errorf("the route is %+v, which this machine did not choose", route)
	}
}

func TestExportWritesAnewAPatchThatTheJournalDoesNotKnow(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t)
	options := protocol.Options{Route: []protocol.Candidate{{Agent: "codex"}}, Budget: &protocol.Budget{USD: protocol.Dollar}}
	launch := config.Launch{Dir: repo, Task: "Mend it.", Isolation: workspace.None, Options: options}
	a, err := Store{Dir: gittest.Dir(t), Env: gittest.Env(t), Clones: true}.Create(t.Context(), launch, "")
	if err != nil {
		t.Fatal(err)
	}
	a.Abandon(os.ErrClosed)
	for _, path := range []string{a.Run.Path(PatchFile), filepath.Join(repo, "work.txt")} {
		if err := os.WriteFile(path, []byte("text\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if state, err := a.Run.Export(t.Context(), "folder", "run"); err != nil || state.Patch.FileCount != 1 {
		t.Errorf("got %+v, %v", state.Patch, err)
	}
}
