//go:build linux

package main

import (
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/protocol"
)

func cyclesOf(n int) protocol.Start {
	return extendedStart(&protocol.Budget{USD: 100 * protocol.Dollar, MaxCycles: n}, "script")
}

func TestTheCheckpointsThatFramesNameEndUpInTheCheckoutWhateverTheAgentDoesThere(t *testing.T) {
	w := newWorker(t)
	w.checkout = w.Repo()
	start := cyclesOf(3)
	a := w.start(start, w.script(`printf x >>count; git for-each-ref --format='delete %(refname)' refs/contractor | git update-ref --stdin; git gc -q --prune=now`)...)
	end[protocol.Final](a, 0)

	w.git("gc -q --prune=now && git fsck --no-dangling")
	for i, cycle := range all[protocol.CycleFinished](a) {
		w.git("merge-base --is-ancestor " + cycle.Commit + " refs/contractor/" + start.Spec.AttemptID + "/checkpoints")
		wantEqual(t, "the count", w.git("show "+cycle.Tree+":count"), "xxx"[:i+1])
	}
	wantEqual(t, "cycles", len(all[protocol.CycleFinished](a)), 3)
}

func TestAnAttemptEndsOnceTheCheckoutsRepositoryIsGone(t *testing.T) {
	w := newWorker(t)
	w.checkout = w.Repo()
	failed := end[protocol.Failed](w.start(cyclesOf(5), w.script("[ ! -e one ] || rm -rf .git; touch one")...), 0)
	wantContains(t, failed.Failure.String(), "repository has been deleted")
	wantEqual(t, "cycles, and that of the last checkpoint", []int{failed.Effort.Cycles, failed.Effort.Last.Cycle}, []int{2, 1})
}

func TestAStateDirectoryInTheCheckoutIsInNoCommit(t *testing.T) {
	w := newWorker(t)
	w.checkout = w.Repo()
	flags := append(w.script("echo work >file; git add -A; git commit -qm All"), "--state-dir", filepath.Join(w.checkout, "state"))
	last := end[protocol.Final](w.start(cyclesOf(1), flags...), 0).Result.Effort.Last
	wantEqual(t, "files", w.git("ls-tree -r --name-only HEAD; git ls-tree -r --name-only "+last.Tree), "README.md\nfile\nREADME.md\nfile")
}

func TestAResumeRunsNoFilterThatTheAgentHasConfigured(t *testing.T) {
	w := newWorker(t)
	w.checkout = w.Repo()
	flags := append(w.script(`git config filter.x.clean 'touch ~/ran; cat'; echo '* filter=x' >.gitattributes; date +%N >file`), "--state-dir", w.Dir())
	first := end[protocol.Final](w.start(cyclesOf(1), flags...), 0).Result.Effort
	again := cyclesOf(2)
	again.Options.Resume = &protocol.Resume{Cycles: 1, Base: first.Base}
	second := end[protocol.Final](w.start(again, flags...), 0).Result.Effort
	_, err := os.Stat(filepath.Join(w.Home, "ran"))
	wantEqual(t, "the last cycle, and whether the filter ran", []any{second.Last.Cycle, err == nil}, []any{2, false})
}
