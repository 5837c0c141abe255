package backlog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

const (
	pollInterval = 50 * time.Millisecond
	// stopWait outlasts the last steps of a run that was stopped.
	stopWait = 2 * time.Minute
)

// A Handle reaches a backlog from any process, whether it is at work or not.
type Handle struct {
	store runs.Store
	dir   string
}

// home is among the runs, where git clean spares it.
func home(store runs.Store) string {
	return filepath.Join(store.Dir, config.StateDir, "runs", ".backlogs")
}

// locate knows a backlog by its file, however the path to that is spelled.
func locate(store runs.Store, path string) (Handle, error) {
	folder, err := files.RealDir(store.Dir)
	if err != nil {
		return Handle{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return Handle{}, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	} else if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil { // it has been deleted since the launch
		path = filepath.Join(dir, filepath.Base(path))
	}
	if name, inside := files.Within(folder, path); inside {
		path = name
	}
	return Handle{store, filepath.Join(home(store), digest(path))}, nil
}

// Find returns the backlog of a file, if it has ever been launched in this folder.
func Find(store runs.Store, path string) (Handle, bool) {
	h, err := locate(store, path)
	return h, err == nil && files.Exists(h.path(recordFile))
}

// AtWork returns the folder's backlogs that have a supervisor.
func AtWork(store runs.Store) []Handle {
	entries, _ := os.ReadDir(home(store)) // absent before the first backlog
	var live []Handle
	for _, entry := range entries {
		if h := (Handle{store, filepath.Join(home(store), entry.Name())}); entry.IsDir() && h.isLive() {
			live = append(live, h)
		}
	}
	return live
}

func (h Handle) path(name string) string { return filepath.Join(h.dir, name) }

func (h Handle) isLive() bool { return runs.IsLocked(h.path(lockFile)) }

// MayOwn reports whether a run is one of the backlog's. One that is being made is not recorded yet, so any may be then.
func (h Handle) MayOwn(runID string) bool {
	r, err := readRecord(h.dir)
	return err != nil || r.Making || slices.ContainsFunc(r.Entries, func(e entry) bool { return e.Run == runID })
}

// Stop ends the backlog and its runs, and returns once their patches and reports are written.
// If ctx ends first, the backlog still stops.
func (h Handle) Stop(ctx context.Context) (Report, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, stopWait, errors.New("the backlog's process does not answer, and may be suspended; it stops when it wakes"))
	defer cancel()
	for tick := time.Tick(pollInterval); h.isLive(); {
		// A supervisor that has only just begun may write the file after the first try.
		if err := os.Remove(h.path(workFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Report{}, err
		}
		select {
		case <-ctx.Done():
			return Report{}, context.Cause(ctx)
		case <-tick:
		}
	}
	return h.Report()
}

// A Report says how a backlog stands.
type Report struct {
	File    string
	Tasks   []Task // the open ones, in the file's order
	Live    bool
	Ending  Ending // empty while it is live, and if its process died
	Problem string
	Spend   protocol.Spend // of all the runs that draw on its budget

	NotifyErr error // why the user's command failed, which only [Backlog.Supervise] knows
}

// A Task is an open item, with its run if it has one.
type Task struct {
	Line    int
	Title   string
	State   *journal.State
	Problem string // why its run could not go on or be concluded
}

// IsLeft reports whether the same command would work on the task.
func (t Task) IsLeft() bool { return t.State == nil || t.State.Live() || canGoOn(*t.State) }

// canGoOn reports whether a run was cut short, and has anything left to do.
func canGoOn(s journal.State) bool {
	_, spent := s.Plan.Decide(s.Spend, s.Cycles, 0)
	return !s.WorkspaceRemoved && (s.Status == journal.StatusLost ||
		!spent && (s.CutShort() || s.Status == protocol.StatusDeadline || s.AtPaidCap()))
}

// States returns those of the tasks that have a run.
func (r Report) States() []journal.State {
	states := []journal.State{}
	for _, task := range r.Tasks {
		if task.State != nil {
			states = append(states, *task.State)
		}
	}
	return states
}

// Report says how the tasks stood in the file at the latest launch, and how their runs stand now.
func (h Handle) Report() (Report, error) {
	live := h.isLive() // before the record, in which a supervisor leaves its ending
	record, err := readRecord(h.dir)
	if err != nil {
		return Report{}, err
	}
	report, err := h.report(record)
	report.Live = live && report.Ending == ""
	return report, err
}

func (h Handle) report(r record) (Report, error) {
	report := Report{File: r.File, Ending: r.Ending, Problem: r.Problem}
	for _, e := range r.Entries {
		state, err := h.stateOf(e)
		if err != nil {
			return report, err
		}
		if state != nil {
			report.Spend = report.Spend.Add(state.Spend)
		}
		if e.Line > 0 {
			report.Tasks = append(report.Tasks, Task{e.Line, e.Title, state, e.Problem})
		}
	}
	return report, nil
}

// stateOf returns nil for an entry without a run, or whose run is settled or has been deleted.
func (h Handle) stateOf(e entry) (*journal.State, error) {
	if e.Run == "" || e.Settled {
		return nil, nil
	}
	run, err := h.store.Find(e.Run)
	if errors.Is(err, runs.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	state, err := run.State()
	if err != nil {
		return nil, fmt.Errorf("the run of the task %q: %w", e.Title, err)
	}
	return &state, nil
}
