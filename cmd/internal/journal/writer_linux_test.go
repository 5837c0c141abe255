package journal_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/runhost/cmd/internal/journal"
)

func TestAFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.Symlink("/dev/full", filepath.Join(dir, journal.File)); err != nil {
		t.Fatal(err)
	}
	w := must(journal.OpenWriter(dir))
	defer w.Close()
	stream := w.Stream()
	_, first := io.WriteString(stream, "one\ntw")
	_, later := io.WriteString(stream, "o")
	for _, err := range []error{first, later, w.Append(journal.WorkspaceRemoved{})} {
		if !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "the disk is full") {
			t.Errorf("got %v", err)
		}
	}
}
