package worker

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
)

const (
	saveLimit = 10 * time.Minute // for a first try, and for all that follow the end of the work
	savePause = 2 * time.Second
)

// A saver copies a run to its attempt's folder in the store. One goroutine at a time may save.
type saver struct {
	folder   store.AttemptFolder
	runLease *runs.Lease // nil in a salvage, which adds no work
	env      []string
	asked    chan struct{}
	report   func(error) // hears how each try has gone

	saved  store.Checkpoint // what the folder holds
	upTo   runs.Savepoint   // and how far that goes
	failed bool             // the last save never succeeded
	extra  time.Duration    // what the next try gets beyond saveLimit

	// leak is the secret that a checkpoint holds. Every later one has that in its history, so none is stored.
	leak *deliver.SecretError
	// withheld is set if the patch holds a secret, and so stays on this machine.
	withheld bool
}

// follow saves in the background whenever it is asked to, so that no agent waits for an upload.
// A store that is down costs nothing unless the worker dies too, so it only tries again.
func (s *saver) follow(ctx context.Context) (stop func()) {
	s.asked = make(chan struct{}, 1)
	ctx, cancel := context.WithCancel(ctx)
	var saving sync.WaitGroup
	saving.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-s.asked:
			}
			_ = persist(ctx, savePause, func() error { return s.try(ctx, s.save) }) // the last save makes up for it
		}
	})
	return func() {
		cancel()
		saving.Wait()
	}
}

// try gives up on a store that has gone silent, so that the next try can reconnect. That one
// gets twice the time: the store may only be slow, and a large upload would otherwise never end.
func (s *saver) try(ctx context.Context, save func(context.Context) error) error {
	limit := saveLimit + s.extra
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := save(limited)
	if ctx.Err() != nil {
		return err
	}
	if limited.Err() != nil {
		s.extra += limit
	}
	if err == nil && s.leak != nil {
		s.report(s.leak)
	} else {
		s.report(err)
	}
	return err
}

// hasOnlyCopy reports whether the attempt's folder has work that the store lacks.
func (s *saver) hasOnlyCopy() bool {
	return s.failed || s.withheld || s.leak != nil && s.saved.Result == nil
}

func (s *saver) ask() {
	select {
	case s.asked <- struct{}{}:
	default: // the save that is due will take it along
	}
}

// insist makes an attempt's last save, however the attempt has ended. The next attempt would be
// charged for work that it does not get, so this outlasts any outage of the store. It gives up only
// on other errors, or once work has ended, since then someone waits for the job or the worker.
func (s *saver) insist(work context.Context, save func(context.Context) error) error {
	const tries = 15
	ctx, cancel := context.WithCancel(context.WithoutCancel(work))
	defer cancel()
	defer context.AfterFunc(work, func() { time.AfterFunc(saveLimit, cancel) })()
	tried := 0
	err := persist(ctx, savePause, func() error {
		err := s.try(ctx, save)
		if work.Err() != nil || !store.IsOutage(err) {
			tried++
		}
		if tried == tries {
			cancel()
		}
		return err
	})
	s.failed = err != nil && s.runLease != nil
	return err
}

// save stores what the run has added since the last save.
func (s *saver) save(ctx context.Context) error {
	if err := s.upload(ctx); err != nil {
		return err
	}
	return s.folder.PutCheckpoint(ctx, s.saved)
}

// upload never writes a name twice with other content once a checkpoint may have named it.
func (s *saver) upload(ctx context.Context) error {
	point, err := s.runLease.Run.Savepoint()
	if err != nil {
		return err
	}
	if point.Checkpoint.Commit != s.upTo.Checkpoint.Commit {
		if s.leak == nil {
			err = s.runLease.Run.CheckWork(ctx, s.upTo.Checkpoint.Commit, point.Checkpoint.Commit)
			s.leak, _ = errors.AsType[*deliver.SecretError](err)
		}
		if s.leak != nil {
			return nil // the journal waits too, since it would name a checkpoint that the store lacks
		} else if err != nil {
			return err
		}
		if err := s.uploadLFS(ctx, point.Checkpoint.Commit); err != nil {
			return err
		}
		name := store.Bundle(point.Cycle, point.Checkpoint.Commit)
		if err := s.folder.Put(ctx, name, func(w io.Writer) error { return s.bundle(ctx, w, point.Checkpoint.Commit) }); err != nil {
			return err
		}
		s.saved.Bundle, s.upTo.Checkpoint = name, point.Checkpoint
	}
	if point.Journal > s.upTo.Journal {
		file, err := os.Open(s.runLease.Run.Path(journal.File))
		if err != nil {
			return err
		}
		defer file.Close()
		added := io.NewSectionReader(file, s.upTo.Journal, point.Journal-s.upTo.Journal)
		if err := s.put(ctx, store.Segment(s.saved.Segments+1), added); err != nil {
			return err
		}
		s.saved.Segments, s.upTo.Journal = s.saved.Segments+1, point.Journal
	}
	return nil
}

func (s *saver) bundle(ctx context.Context, w io.Writer, commit string) error {
	checkpoints, err := s.runLease.Workspace.Checkpoints(s.env)
	if err != nil {
		return err
	}
	return checkpoints.Bundle(ctx, w, commit, s.saved.Commit)
}

func (s *saver) put(ctx context.Context, name string, content io.Reader) error {
	return s.folder.Put(ctx, name, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

// putIfThere stores a file, unless there is none.
func (s *saver) putIfThere(ctx context.Context, name, source string) error {
	file, err := os.Open(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return s.put(ctx, name, file)
}

// finish stores the outputs of a run that has ended, and then a checkpoint with its result.
func (s *saver) finish(ctx context.Context, run *runs.Run, result job.Progress) error {
	err := store.Each(ctx, len(store.Outputs), func(ctx context.Context, i int) error {
		if s.withheld && slices.Contains([]string{runs.PatchFile, runs.AllPatchFile, runs.BesideFile}, store.Outputs[i]) {
			return nil
		}
		return s.putIfThere(ctx, path.Base(store.Outputs[i]), run.Path(store.Outputs[i]))
	})
	if err == nil && s.runLease != nil {
		err = s.upload(ctx)
	}
	if err != nil {
		return err
	}
	s.saved.Result = &result
	return s.folder.PutCheckpoint(ctx, s.saved)
}
