package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

const cloneLimit = time.Hour

// noSuchRepository matches what git and its hosts say of a URL that leads nowhere.
var noSuchRepository = regexp.MustCompile(`(?i)repository ('.*' )?(does not exist|not found)|does not appear to be a git repository`)

// prepare resolves the job for this worker, and clones its repository: at commit, if an earlier attempt has fixed that.
func (a *jobAttempt) prepare(ctx context.Context, j job.Job, commit string) (config.Launch, error) {
	agents := a.w.Agents
	launch, err := agents.resolve(ctx, j.Timeless(), filepath.Join(a.dir, "repo"))
	if err != nil {
		return launch, err
	}
	launch.Options.Deadline.Time = j.Due()
	ready := agents.readyOn(launch.Options.Route)
	if err := a.w.limits.whyJobWouldWait(ready, agents.onPlans(ready), launch.Options.Reserve); err != nil && !a.Salvage {
		return launch, unfitError{err}
	}
	repo, err := clone(ctx, cloneLimit, git.CloneConfig{
		URL: j.Repo, Revision: cmp.Or(commit, j.Revision), Dir: launch.Dir, Env: agents.caller.Env,
	})
	if err != nil {
		return launch, err
	}
	if commit, err = repo.Head(ctx); err != nil {
		return launch, err
	}
	if commit == "" {
		return launch, hopelessError{fmt.Errorf("the default branch of %s has no commit; name a revision", j.Repo)}
	}
	a.saver.saved.Commit = commit
	a.update(func(p *job.Progress) { p.Commit = commit })
	return launch, nil
}

// clone gives up after limit: heartbeats go on meanwhile, so nothing else would free the worker from a silent host.
func clone(ctx context.Context, limit time.Duration, cfg git.CloneConfig) (*git.Repo, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took more than %s", limit))
	defer cancel()
	repo, err := git.Clone(ctx, cfg)
	if err == nil {
		return repo, nil
	}
	err = fmt.Errorf("clone %s: %w", cfg.URL, cmp.Or(context.Cause(ctx), err))
	if errors.Is(err, git.ErrUnknownRevision) || noSuchRepository.MatchString(err.Error()) {
		err = hopelessError{err}
	}
	return nil, err
}

// runs keeps the run directory beside the clone, where no file of the repository can pass for a run's.
func (a *jobAttempt) runs() runs.Store {
	return runs.Store{Dir: a.dir, Env: a.w.Agents.caller.Env, Clones: true}
}

// restore rebuilds the run that an earlier attempt saved.
func (a *jobAttempt) restore(ctx context.Context, launch config.Launch, from store.AttemptFolder, checkpoint store.Checkpoint) (*runs.Run, error) {
	segments := make([]string, checkpoint.Segments)
	for i := range segments {
		segments[i] = store.Segment(i + 1)
	}
	remains := runs.Remains{Spend: a.Progress.Spend, Rung: a.Progress.Rung}
	if checkpoint.Bundle != "" {
		remains.Bundle = filepath.Join(a.dir, "saved.bundle")
		if err := download(ctx, remains.Bundle, from, checkpoint.Bundle); err != nil {
			return nil, err
		}
		if err := downloadLFS(ctx, launch.Dir, from); err != nil {
			return nil, err
		}
	}
	path := filepath.Join(a.dir, journal.File)
	if err := download(ctx, path, from, segments...); err != nil {
		return nil, err
	}
	saved, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer saved.Close()
	remains.Journal = saved
	return a.runs().Restore(ctx, launch, remains)
}

// download joins files of the store into one at path.
func download(ctx context.Context, path string, from store.AttemptFolder, names ...string) error {
	return files.Replace(path, func(w io.Writer) error {
		for _, name := range names {
			if err := from.Get(ctx, name, w); err != nil {
				return err
			}
		}
		return nil
	})
}

// begin starts a run, or takes over a restored one. It is saved before anything is spent, which
// proves that the store can be written, and gives later heartbeats a journal to be charged to.
func (a *jobAttempt) begin(ctx context.Context, launch config.Launch, restored *runs.Run) (next *runs.Lease, err error) {
	if restored == nil {
		next, err = a.runs().Create(ctx, launch, "")
	} else {
		next, err = restored.TakeOver(ctx)
	}
	if err != nil {
		return nil, err
	}
	a.saver.runLease = next
	if err := a.saver.save(ctx); err != nil {
		next.Abandon(err)
		return nil, err
	}
	return next, nil
}
