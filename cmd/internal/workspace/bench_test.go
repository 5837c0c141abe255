//go:build unix

package workspace_test

import (
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/cmd/internal/workspace/workspacetest"
	"example.com/runhost/internal/git/gittest"
)

var benchFiles = flag.Int("files", 20_000, "how many files the benchmarks' repository has")

// writeFiles gives count files, spread over all folders, 3 KB of new text.
func writeFiles(b *testing.B, dir string, count int) {
	for i := 0; i < *benchFiles; i += *benchFiles / count {
		gittest.Write(b, dir, fmt.Sprintf("d%03d/f%d.txt", i/100, i), strings.Repeat(rand.Text()+"\n", 110))
	}
}

// race runs the operation and its yardstick in turns, each after prepare, and reports how their times compare.
func race(b *testing.B, prepare, yardstick, operation func()) {
	var theirs, ours time.Duration
	timed := func(f func()) time.Duration {
		prepare()
		start := time.Now()
		f()
		return time.Since(start)
	}
	for b.Loop() {
		theirs += timed(yardstick)
		ours += timed(operation)
	}
	b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
	b.ReportMetric(float64(ours)/float64(theirs), "ratio")
}

// BenchmarkLargeRepository has an ignored node_modules, with as many files as the repository, in the user's folder and in the workspace.
func BenchmarkLargeRepository(b *testing.B) {
	dir := gittest.Init(b)
	writeFiles(b, dir, *benchFiles)
	gittest.Write(b, dir, ".gitignore", "node_modules/\n")
	gittest.Commit(b, dir, "Start")
	gittest.Git(b, dir, "gc", "--quiet")
	writeFiles(b, filepath.Join(dir, "node_modules"), *benchFiles)
	gittest.Git(b, dir, "status")

	isolate := func(b *testing.B) {
		race(b, func() { syscall.Sync() }, func() { gittest.Git(b, dir, "worktree", "add", "--detach", b.TempDir()) }, func() {
			_, err := workspace.Isolate(b.Context(), workspacetest.Complete(b, workspace.Config{Dir: dir}))
			gittest.Check(b, err)
		})
	}
	b.Run("clean", isolate)
	writeFiles(b, dir, 100)
	b.Run("dirty", isolate)

	w, err := workspace.Isolate(b.Context(), workspacetest.Complete(b, workspace.Config{Dir: dir}))
	gittest.Check(b, err)
	gittest.Check(b, os.Rename(filepath.Join(dir, "node_modules"), filepath.Join(w.Root, "node_modules")))
	store, err := w.Checkpoints(gittest.Env(b))
	gittest.Check(b, err)
	take := func() {
		_, err := store.Take(b.Context(), "Test")
		gittest.Check(b, err)
	}
	status := func() { gittest.Git(b, w.Root, "status", "--porcelain") }
	// Until its index is a second younger than the files, git reads them all, here and there.
	time.Sleep(time.Second)
	writeFiles(b, w.Root, 100)
	status()
	take()
	b.Run("checkpoint", func(b *testing.B) { race(b, func() { writeFiles(b, w.Root, 100) }, status, take) })
}
