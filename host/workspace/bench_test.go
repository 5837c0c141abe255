//go:build unix

package workspace_test

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

const benchFiles = 20_000

// writeFiles gives count files, spread over all folders, 3 KB of new text.
func writeFiles(b *testing.B, dir string, count int) {
	for i := 0; i < benchFiles; i += benchFiles / count {
		gittest.Write(b, dir, fmt.Sprintf("d%03d/f%d.txt", i/100, i), strings.Repeat(rand.Text()+"\n", 110))
	}
}

// race runs the operation and its yardstick in turns, and reports how their times compare.
func race(b *testing.B, prepare, yardstick, operation func()) {
	var theirs, ours time.Duration
	timed := func(f func()) time.Duration {
		start := time.Now()
		f()
		return time.Since(start)
	}
	for b.Loop() {
		prepare()
		theirs += timed(yardstick)
		ours += timed(operation)
	}
	b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
	b.ReportMetric(float64(ours)/float64(theirs), "ratio")
}

func BenchmarkLargeRepository(b *testing.B) {
	dir := gittest.Init(b)
	writeFiles(b, dir, benchFiles)
	plain := filepath.Join(b.TempDir(), "plain")
	check(b, exec.Command("sh", "-c", `mkdir "$1" && cp -a "$0"/d* "$1"`, dir, plain).Run())
	gittest.Commit(b, dir, "Start")
	gittest.Git(b, dir, "gc", "--quiet")
	gittest.Git(b, dir, "status")

	isolate := func(b *testing.B, dir string, mode workspace.Isolation) func() {
		return func() {
			_, err := workspace.Isolate(b.Context(), complete(b, workspace.IsolateConfig{Dir: dir, Isolation: mode, Name: rand.Text()}))
			check(b, err)
		}
	}
	b.Run("worktree", func(b *testing.B) {
		race(b, func() {}, func() { gittest.Git(b, dir, "worktree", "add", "--detach", b.TempDir()) }, isolate(b, dir, workspace.Worktree))
	})
	for _, source := range []struct{ name, dir string }{{"repository", dir}, {"folder", plain}} {
		b.Run("snapshot of a "+source.name, func(b *testing.B) {
			race(b, func() {}, func() {
				target := b.TempDir()
				check(b, exec.Command("cp", "-a", plain+"/.", target).Run())
				gittest.Git(b, target, "init", "--quiet")
				gittest.Git(b, target, "add", "--all")
			}, isolate(b, source.dir, workspace.Snapshot))
		})
	}
	tracker, err := workspace.Track(b.Context(), workspace.TrackConfig{Dir: dir, StateDir: b.TempDir(), Name: "run", Env: gittest.Env(b)})
	check(b, err)
	checkpoint(b, tracker)
	checkpoints := func(b *testing.B) {
		race(b, func() { writeFiles(b, dir, 100) }, func() { gittest.Git(b, dir, "status", "--porcelain") }, func() { checkpoint(b, tracker) })
	}
	b.Run("checkpoint", checkpoints)
	lengthenChain(b, dir, "refs/contractor/run/checkpoints", 10_000)
	b.Run("checkpoint after 10000", checkpoints)
}

// lengthenChain adds commits to a ref in one go.
func lengthenChain(b *testing.B, dir, ref string, count int) {
	commit := "commit " + ref + "\ncommitter Test <test@example.com> 0 +0000\ndata 0\n"
	cmd := exec.Command("git", "fast-import", "--quiet")
	cmd.Dir, cmd.Env = dir, gittest.Env(b)
	cmd.Stdin = strings.NewReader(commit + "from " + ref + "^0\n" + strings.Repeat(commit, count-1))
	check(b, cmd.Run())
}
