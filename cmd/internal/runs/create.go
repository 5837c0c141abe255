package runs

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/files"
)

// keyWait is how long a retried call waits for the first one to make its workspace.
const keyWait = 10 * time.Minute

// Create makes a run and its workspace, and returns a Lease on its first Attempt. If it fails, it leaves nothing.
//
// key may be empty. Of all calls with one key, only the first makes a run; the others get a
// [*DuplicateError] that holds it, or a usage error if their task is another.
func (s Store) Create(ctx context.Context, launch config.Launch, key string) (*Lease, error) {
	tools, err := launch.Tools(s.Env)
	if err != nil {
		return nil, err
	}
	if err := s.checkStateDir(ctx); err != nil {
		return nil, err
	}
	if err := files.HideStateDir(s.Dir); err != nil {
		return nil, cannotWrite(fmt.Errorf("a run keeps its files in .contractor: %w", err))
	}
	if _, err := s.Tidy(); err != nil {
		return nil, err
	}
	_ = s.Sweep(ctx) // what stays is in nobody's way
	run := s.run(newID(s.nextStamp(time.Now())))
	if key != "" {
		reservation, err := s.reserve(ctx, key, run.ID, launch.Task)
		if err != nil {
			return nil, err
		}
		defer reservation.Close()
	}
	lock, err := run.makeDir(ctx)
	if err != nil {
		return nil, err
	}
	l := &Lease{Run: run, lock: lock, launch: launch, tools: tools}
	if err := l.create(ctx, s.enrol()); err != nil {
		lock.Close()
		_ = os.RemoveAll(run.Dir) // without a journal, what stays is no run
		return nil, cannotWrite(err)
	}
	return l, nil
}

const stampLayout = "20060102-150405.000"

// newID sorts by time, to the millisecond, and is safe in a path and in a ref.
func newID(now time.Time) string {
	stamp := strings.Replace(now.UTC().Format(stampLayout), ".", "-", 1)
	return stamp + strings.ToLower(rand.Text()[:4])
}

// nextStamp is now, or just after the latest id's time if the clock has been set back since.
// The run that was started last must sort last, since commands take it for the latest.
func (s Store) nextStamp(now time.Time) time.Time {
	entries, _ := os.ReadDir(s.runsDir()) // absent before the first run
	for _, entry := range slices.Backward(entries) {
		id, dot := entry.Name(), strings.IndexByte(stampLayout, '.')
		if len(id) < len(stampLayout) {
			continue
		}
		if latest, err := time.Parse(stampLayout, id[:dot]+"."+id[dot+1:len(stampLayout)]); err == nil {
			return slices.MaxFunc([]time.Time{now, latest.Add(time.Millisecond)}, time.Time.Compare)
		}
	}
	return now
}

// reserve ties key to id, unless it is tied to a run already. Other calls wait until the result is closed.
func (s Store) reserve(ctx context.Context, key, id, task string) (_ io.Closer, err error) {
	path := s.keyPath(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, cannotWrite(err)
	}
	lock, err := acquire(ctx, path+".lock", keyWait)
	if err != nil {
		return nil, fmt.Errorf("reserve the idempotency key: %w", err)
	}
	defer func() {
		if err != nil {
			lock.Close()
		}
	}()
	if err := s.CheckKey(key, task); err != nil {
		return nil, err
	}
	return lock, cannotWrite(os.WriteFile(path, []byte(id+" "+digest(task)), 0o600))
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (s Store) keyPath(key string) string {
	return filepath.Join(s.Dir, config.StateDir, "keys", digest(key))
}

// CheckKey returns the error that [Store.Create] gives for a key that has made a run, or nil for a new key.
func (s Store) CheckKey(key, task string) error {
	stored, _ := os.ReadFile(s.keyPath(key)) // absent for a new key
	if earlierID, earlierSum, whole := strings.Cut(string(stored), " "); whole {
		if earlier, err := s.Find(earlierID); err == nil && earlierSum == digest(task) {
			return &DuplicateError{earlier}
		} else if err == nil {
			return option.Usagef("that idempotency key belongs to run %s, which has another task; use a new key", earlier.ID)
		}
	}
	return nil
}

func (r *Run) makeDir(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(r.Dir), 0o777); err != nil {
		return nil, cannotWrite(err)
	}
	if err := r.shield(); err != nil {
		return nil, err
	}
	for _, dir := range []string{r.Dir, r.Path(controlDir), r.Path(artifactsDir)} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, cannotWrite(err)
		}
	}
	return acquire(ctx, r.Path(runLockFile), probeWait)
}

func (l *Lease) create(ctx context.Context, indexed bool) error {
	run, launch := l.Run, l.launch
	settings, err := json.Marshal(launch)
	if err != nil {
		return err
	}
	if err := run.markUnfinished(); err != nil {
		return err
	}
	defer os.Remove(run.Path(creatingFile))
	if l.Workspace, err = run.isolate(ctx, launch); err != nil {
		return err
	}
	if err = l.admit(ctx); err == nil {
		err = run.record(journal.Created{
			ID: run.ID, Task: launch.Task, Folder: launch.Dir, RunDir: run.Dir, Indexed: indexed,
			Workspace: l.Workspace, Options: launch.Options, Settings: settings,
			Secrets: holdingSecrets(l.tools, launch.Options.PassEnv),
		})
	}
	if err == nil {
		err = l.announce(1, launch.Task, launch.Options)
	}
	if err != nil {
		return errors.Join(err, l.Workspace.Remove())
	}
	return nil
}

// isolate makes the run's workspace.
func (r *Run) isolate(ctx context.Context, launch config.Launch) (workspace.Workspace, error) {
	place := r.placeFor(launch.Dir, launch.Isolation)
	if place.Home == "" && launch.Isolation != workspace.None {
		return workspace.Workspace{}, option.Errorf(
			"workspaces go under the home folder, but HOME is not set to an absolute path; set it, or use %s none", option.Name("isolation"))
	}
	place.Include, place.PushSearch = launch.Include, r.Path(pushSearchFile)
	if tools, err := launch.Tools(r.env); err == nil {
		place.GivesSecrets = launch.Isolation != workspace.None && r.givesSecrets(ctx, launch, tools)
	}
	ws, err := workspace.Isolate(ctx, place)
	if err != nil {
		return ws, option.Errorf("make the workspace: %w", err)
	}
	return ws, nil
}

// placeFor says where the run's workspace of folder goes, and its checkpoints. Without a home folder
// its Home is empty. A run that needs no workspace then keeps its checkpoints in its own directory.
func (r *Run) placeFor(folder string, isolation workspace.Isolation) workspace.Config {
	place := workspace.Config{
		Dir: folder, Isolation: isolation, Clone: r.clone, Store: r.Path("checkpoints"), StateDir: r.Dir, Name: r.ID, Env: r.env,
	}
	if home := config.HomeDir(r.env); home != "" && !r.clone {
		stores := filepath.Join(home, config.StateDir, "checkpoints")
		if isolation != workspace.None || os.MkdirAll(stores, 0o700) == nil {
			place.Home, place.Store = filepath.Join(home, config.StateDir, "workspaces", r.ID), filepath.Join(stores, r.ID)
		}
	}
	return place
}

// admit does what a new workspace needs before an agent starts there.
func (l *Lease) admit(ctx context.Context) error {
	ws := l.Workspace
	if _, err := ws.Redirect(l.tools.Env, l.launch.Options.PassEnv); err != nil && l.launch.Options.IsJudged() {
		return err
	}
	if ws.Isolation != workspace.None || l.Run.clone {
		return nil
	}
	store, err := ws.Checkpoints(l.Run.env)
	if err != nil {
		return err
	}
	return deliver.NoteModes(ctx, store.Git(), ws.Base.Tree, ws.Source, l.Run.Path(applyNotesFile))
}
