package journal_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/clip"
	"example.com/runhost/internal/files"
)

const linesEach = 150

// TestMain doubles as another process that appends to a journal.
func TestMain(m *testing.M) {
	if dir := os.Getenv("JOURNAL_TEST_DIR"); dir != "" {
		writeInChunks(must(journal.OpenWriter(dir)).Stream(), os.Getenv("JOURNAL_TEST_NAME"))
		return
	}
	m.Run()
}

func linesOf(name string) string {
	var b strings.Builder
	for n := range linesEach {
		fmt.Fprintf(&b, "%s %d %s\n", name, n, strings.Repeat("é", n*37))
	}
	return b.String()
}

func writeInChunks(w io.Writer, name string) {
	random := rand.New(rand.NewPCG(1, uint64(name[0])))
	for rest := []byte(linesOf(name)); len(rest) > 0; {
		rest = rest[must(w.Write(rest[:min(len(rest), 1+random.IntN(6000))])):]
	}
}

func TestLinesOfManyWritersNeverMix(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	w := must(journal.OpenWriter(dir))
	defer w.Close()
	var all sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		all.Go(func() {
			cmd := exec.Command(must(os.Executable()))
			cmd.Env = []string{"JOURNAL_TEST_DIR=" + dir, "JOURNAL_TEST_NAME=" + name, "GORACE=atexit_sleep_ms=0"}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	all.Go(func() { writeInChunks(w.Stream(), "c") })
	all.Go(func() { writeInChunks(w.Stream(), "d") })
	for range 20 {
		if err := w.Append(journal.Applied{}); err != nil {
			t.Error(err)
		}
	}
	all.Wait()

	got := map[string]string{}
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, journal.File))))) {
		got[line[:1]] += line
	}
	for _, name := range []string{"a", "b", "c", "d"} {
		if got[name] != linesOf(name) {
			t.Errorf("the lines of %s are not whole and in order", name)
		}
	}
	equal(t, "records", len(must(journal.Open(dir)).State(true).Applied), 20)
}

func TestATornLineIsSurvivedAndRepaired(t *testing.T) {
	t.Parallel()
	s := started(t)
	path := filepath.Join(s.Dir(), journal.File)
	before := string(must(os.ReadFile(path)))
	appendRaw(t, s.Dir(), `{"_tag":"SupervisorError","message":"`+strings.Repeat("x", 10_000))
	follower := must(journal.Open(s.Dir()))

	s.Record(journal.WorkspaceRemoved{})
	added, kept := strings.CutPrefix(string(must(os.ReadFile(path))), before)
	if !kept || !strings.HasPrefix(added, `{"_tag":"WorkspaceRemoved","at":"`) || strings.Contains(added, "x") {
		t.Errorf("the journal ends in %q", clip.Text(added, 200))
	}
	must(follower.Advance(nil))
	if state := follower.State(true); !state.WorkspaceRemoved || len(state.Errors) > 0 {
		t.Errorf("the follower has %+v", state)
	}
}

func TestAFailedReplacementKeepsTheOldFile(t *testing.T) {
	t.Parallel()
	dir, failure := t.TempDir(), errors.New("full")
	path := filepath.Join(dir, "state.json")
	writeFile(t, path, []byte("old"))
	err := files.Replace(path, func(w io.Writer) error {
		must(io.WriteString(w, "half"))
		return failure
	})
	if got := string(must(os.ReadFile(path))); !errors.Is(err, failure) || got != "old" || len(must(os.ReadDir(dir))) != 1 {
		t.Errorf("got %q and %v", got, err)
	}
}
