package batch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/enums/v1"

	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

// Phase is where a batch as a whole stands.
type Phase string

// The phases of a batch.
const (
	Running  Phase = "running"
	Stopping Phase = "stopping"
	Finished Phase = "finished" // every job has had its turn, with whatever result
	Stopped  Phase = "stopped"
)

// Status is a batch at one moment.
type Status struct {
	ID          string         `json:"id"`
	Phase       Phase          `json:"status"`
	Problem     string         `json:"problem,omitempty"` // what holds up the whole batch
	SubmittedAt time.Time      `json:"submittedAt"`
	TotalBudget protocol.Money `json:"totalBudget,omitempty"`
	protocol.Spend
	Counts map[protocol.Status]int `json:"counts"`
	Jobs   []Row                   `json:"jobs"`
}

// Row is one job of a [Status].
type Row struct {
	job.Progress
	Repo     string        `json:"repo"`
	Revision string        `json:"revision,omitempty"`
	Target   budget.Amount `json:"-"`
	Checked  bool          `json:"checked,omitempty"` // it has a check or a hold-out
}

// FallsShort reports whether the job has a check, and has come to its end with another grade than passed.
func (r Row) FallsShort() bool {
	if !r.Ended() || r.Status == protocol.StatusStopped || r.Status == job.StatusSkipped {
		return false
	}
	// The first release's batches do not say which jobs have a check.
	return r.Grade != protocol.GradePassed && (r.Checked || r.Grade != "" && r.Grade != protocol.GradeUnchecked)
}

// Ended reports whether the batch is over.
func (s Status) Ended() bool { return s.Phase == Finished || s.Phase == Stopped }

// Status reads where the batch and each of its jobs stand.
func (b *Batch) Status(ctx context.Context) (Status, error) {
	s := Status{
		ID: b.ID, SubmittedAt: b.SubmittedAt, TotalBudget: b.TotalBudget,
		Counts: map[protocol.Status]int{}, Jobs: make([]Row, len(b.listings)),
	}
	begun, err := b.readPhase(ctx, &s)
	if err != nil {
		return s, err
	}
	err = store.Each(ctx, len(s.Jobs), func(ctx context.Context, i int) (err error) {
		listing := b.listings[i]
		row := Row{Repo: listing.Repo, Revision: listing.Revision, Target: listing.Target, Checked: listing.Checked}
		row.Name, row.Status = listing.Name, job.StatusQueued
		if i < begun {
			row.Progress, err = b.Job(ctx, i)
		}
		if row.Status == job.StatusQueued && s.Ended() {
			row.Status = protocol.StatusStopped
		}
		s.Jobs[i] = row
		return err
	})
	for _, row := range s.Jobs {
		s.Counts[row.Status]++
		s.Spend = s.Add(row.Spend)
	}
	return s, err
}

// readPhase fills in what the batch's own workflow shows, and returns how many jobs it has come to.
func (b *Batch) readPhase(ctx context.Context, s *Status) (begun int, err error) {
	_, described, err := b.fleet.describe(ctx, b.ID)
	if flow.IsUnknown(err) {
		s.Phase = Finished
		return b.Jobs, nil
	} else if err != nil {
		return 0, err
	}
	var cursor flow.Cursor
	info := described.GetWorkflowExecutionInfo()
	decode(info.GetMemo().GetFields()[flow.CursorMemo], &cursor)
	switch {
	case flow.IsOpen(described):
		s.Phase = Running
		if cursor.Stopped || described.GetWorkflowExtendedInfo().GetCancelRequested() {
			s.Phase = Stopping
		}
	case info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		s.Phase = Finished
		if cursor.Stopped {
			s.Phase = Stopped
		}
	default:
		s.Phase, s.Problem = Stopped, "The batch's workflow was ended from outside. Jobs that had begun go on; stop each by its name."
	}
	for _, pending := range described.GetPendingActivities() {
		if failure := pending.GetLastFailure(); failure != nil {
			s.Problem = "The batch is held up: " + failure.GetMessage()
		}
	}
	if flow.IsPaused(described) {
		s.Problem = "The batch is paused in Temporal, so no further job starts; go on with: temporal workflow unpause -w " + flow.BatchID(b.ID)
	} else if !s.Ended() && !b.fleet.HasWorkers(ctx, b.TaskQueue) {
		s.Problem = fmt.Sprintf("No worker polls the task queue %s; start one with contractor-fleet worker.", b.TaskQueue)
	}
	return cursor.Next, nil
}

// Job returns the ith job's recorded result, or else what its workflow shows.
func (b *Batch) Job(ctx context.Context, i int) (job.Progress, error) {
	if b.results[i] != nil {
		return *b.results[i], nil
	}
	name := b.listings[i].Name
	p, err := b.fleet.Store.Result(ctx, b.Batch, name)
	if errors.Is(err, store.ErrNotFound) {
		p, err = b.live(ctx, name)
	}
	if err == nil && p.Ended() {
		b.results[i] = &p
	}
	return p, err
}

func (b *Batch) live(ctx context.Context, name string) (job.Progress, error) {
	p, id := job.Progress{Name: name, Status: job.StatusQueued}, flow.JobID(b.Batch, name)
	described, err := flow.Describe(ctx, b.fleet.Client, id)
	if flow.IsUnknown(err) {
		return p, nil
	} else if err != nil {
		return p, fmt.Errorf("look up job %s: %w", name, err)
	}
	info := described.GetWorkflowExecutionInfo()
	switch {
	case info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED:
		err := b.fleet.Client.GetWorkflow(ctx, id, "").Get(ctx, &p)
		return p, err
	case !flow.IsOpen(described):
		return flow.Terminated(name), nil
	}
	decode(info.GetMemo().GetFields()[flow.ProgressMemo], &p)
	if len(described.GetPendingActivities()) == 0 {
		p = b.unrecorded(ctx, p)
	}
	for _, pending := range described.GetPendingActivities() {
		for _, details := range pending.GetHeartbeatDetails().GetPayloads() {
			p = job.Progress{Name: name, Status: journal.StatusRunning}
			decode(details, &p)
		}
	}
	if flow.IsPaused(described) {
		p = p.With(p.Status, "it is paused in Temporal; go on with: temporal workflow unpause -w "+id)
	}
	return p, nil
}

// unrecorded looks for the result of the attempt after p's. Until a worker takes the workflow's next
// step, the server shows neither that nor a heartbeat, and the job would seem to have spent nothing.
func (b *Batch) unrecorded(ctx context.Context, p job.Progress) job.Progress {
	checkpoint, err := b.fleet.Store.Attempt(b.Batch, p.Name, p.Attempt+1).Checkpoint(ctx)
	if err != nil || checkpoint.Result == nil {
		return p
	}
	p = checkpoint.Result.With(job.StatusQueued, "it has ended, and waits for a worker to record that")
	p.Winner = 0 // only the workflow names one
	return p
}

// Follow shows the status every so often until the batch ends, and returns the last. It outlasts a
// server or a store that is down: show then gets the latest status, with the error as its problem.
func (b *Batch) Follow(ctx context.Context, show func(Status)) (Status, error) {
	const (
		leastPause = time.Second
		idleShare  = 10 // so that watching a large batch does not slow it down
	)
	for last := (Status{}); ; {
		began := time.Now()
		s, err := b.Status(ctx)
		switch {
		case err == nil:
			last = s
		case last.ID == "" || ctx.Err() != nil:
			return last, err
		default:
			last.Problem = "Trying again: " + err.Error()
		}
		if last.Ended() {
			return last, nil
		}
		show(last)
		b.awaitEnd(ctx, flow.BatchID(b.ID), min(max(leastPause, idleShare*time.Since(began)), 15*time.Second))
	}
}

// awaitEnd waits for a workflow to close, for at most limit.
func (b *Batch) awaitEnd(ctx context.Context, id string, limit time.Duration) {
	// Not a deadline, which the server would answer ahead of time.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(limit, cancel).Stop()
	if b.fleet.Client.GetWorkflow(ctx, id, "").Get(ctx, nil) != nil {
		<-ctx.Done()
	}
}
