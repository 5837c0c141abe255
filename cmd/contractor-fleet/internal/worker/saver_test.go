package worker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"go.temporal.io/sdk/temporal"

	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/harness/secret"
)

// brokenFolder returns a folder of a store that cannot be written until the file at obstacle is removed.
func brokenFolder(t *testing.T) (folder store.Attempt, obstacle string) {
	dir := t.TempDir()
	files, err := store.Open(t.Context(), dir)
	obstacle = filepath.Join(dir, "batch")
	if err = errors.Join(err, os.WriteFile(obstacle, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { files.Close() })
	return files.Attempt(job.Batch{Folder: "batch"}, "job", 1), obstacle
}

func TestTheLastSaveWaitsOutOnlyTheStoreAndOnlyWhileTheJobIsHeld(t *testing.T) {
	for name, c := range map[string]struct {
		handedBack bool
		source     error
		want       time.Duration
	}{
		"an outage":        {want: 5*time.Minute + savePause},
		"handed back":      {handedBack: true, want: 14 * savePause},
		"no file to store": {source: errors.New("git failed"), want: 14 * savePause},
	} {
		synctest.Test(t, func(t *testing.T) {
			folder, obstacle := brokenFolder(t)
			if c.source != nil {
				os.Remove(obstacle)
			}
			defer time.AfterFunc(5*time.Minute+time.Second, func() { os.Remove(obstacle) }).Stop()
			work, handBack := context.WithCancel(t.Context())
			defer handBack()
			if c.handedBack {
				handBack()
			}
			began := time.Now()
			err := new(saver).insist(work, func(ctx context.Context) error {
				return folder.Put(ctx, "file", func(io.Writer) error { return c.source })
			})
			if took := time.Since(began); took != c.want || (err == nil) != (took > time.Minute) {
				t.Errorf("%s: got %v after %s, want %s", name, err, took, c.want)
			}
		})
	}
}

func TestAStoreThatIsDownUsesUpAnAttemptOnlyIfWorkIsLeftBehind(t *testing.T) {
	folder, _ := brokenFolder(t)
	for workIsKept, want := range map[bool]string{false: flow.StoreDown, true: flow.Broken} {
		a := &attempt{w: &worker{mask: secret.New(nil)}, log: slog.New(slog.DiscardHandler), saver: saver{failed: workIsKept}}
		_, err := a.conclude(job.Progress{}, folder.PutCheckpoint(t.Context(), store.Checkpoint{}), nil)
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); !ok || failure.Type() != want {
			t.Errorf("the job was given back with %v, want %s", err, want)
		}
	}
}
