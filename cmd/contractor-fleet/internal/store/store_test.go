package store

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store/storetest"
	"example.com/runhost/protocol"
)

func onEachDriver(t *testing.T, test func(*testing.T, *Store)) {
	for name, value := range storetest.Env() {
		t.Setenv(name, value)
	}
	for name, location := range map[string]string{"folder": t.TempDir(), "s3": storetest.NewS3(t).URL} {
		t.Run(name, func(t *testing.T) {
			s, err := Open(t.Context(), location)
			must(t, err)
			defer s.Close()
			test(t, s)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestATicketFindsItsJob(t *testing.T) {
	onEachDriver(t, func(t *testing.T, s *Store) {
		var text strings.Builder
		for i := range PageSize + 1 {
			fmt.Fprintf(&text, `{"repo": "/r", "task": "tâche %d", "budget": 2}`+"\n", i)
		}
		jobs, err := job.Parse("jobs", []byte(text.String()), job.Rules{})
		must(t, err)
		b, loser := job.Batch{ID: "b", Folder: "b/1", Jobs: len(jobs)}, job.Batch{ID: "b", Folder: "b/2", Jobs: 1}
		must(t, errors.Join(s.PutBatch(t.Context(), b, jobs), s.PutBatch(t.Context(), loser, jobs[:1]), s.DropBatch(t.Context(), loser)))
		if latest, err := s.LatestBatch(t.Context(), "b"); err != nil || latest != b {
			t.Errorf("the latest batch is %+v, %v", latest, err)
		}

		listings, err := s.Listings(t.Context(), b)
		must(t, err)
		last := listings[PageSize]
		j, err := s.Job(t.Context(), b, last.Ticket)
		if err != nil || j.Task != jobs[PageSize].Task || last.HardLimit != 220*protocol.Cent {
			t.Errorf("%+v gives %+v, %v", last, j, err)
		}
	})
}

func TestAWriteThatFailsLeavesNothing(t *testing.T) {
	onEachDriver(t, func(t *testing.T, s *Store) {
		a := s.Attempt(job.Batch{Folder: "b/1"}, "j", 1)
		err := a.Put(t.Context(), "half", func(w io.Writer) error {
			_, _ = io.WriteString(w, "half")
			return io.ErrUnexpectedEOF
		})
		if read := a.Get(t.Context(), "half", io.Discard); !errors.Is(err, io.ErrUnexpectedEOF) || !errors.Is(read, ErrNotFound) {
			t.Errorf("the write gave %v, and the read %v", err, read)
		}
	})
}

func TestAnAttemptGoesOnFromTheLatestEarlierCheckpoint(t *testing.T) {
	onEachDriver(t, func(t *testing.T, s *Store) {
		b := job.Batch{Folder: "b/1"}
		for _, n := range []int{1, 2, 4} {
			must(t, s.Attempt(b, "j", n).PutCheckpoint(t.Context(), Checkpoint{Segments: n}))
		}
		if _, checkpoint, err := s.LastCheckpoint(t.Context(), b, "j", 4); err != nil || checkpoint.Segments != 2 {
			t.Errorf("got %+v, %v; want that of attempt 2", checkpoint, err)
		}
	})
}

func TestABadLocationIsRefusedWithoutBeingShown(t *testing.T) {
	for _, location := range []string{"store", "file://store", "ftp://host/store", "s3://me:hunter2@bucket"} {
		if _, err := Open(t.Context(), location); err == nil || !strings.Contains(err.Error(), Variable) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}
