package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"example.com/runhost/cmd/contractor-fleet/internal/flow"
	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

// A jobAttempt is one worker's try at a job, from the clone to the upload.
type jobAttempt struct {
	flow.Assignment
	w     *worker
	log   *slog.Logger
	dir   string // holds the clone and the run directory
	saver saver

	launched chan struct{} // closed once run can take guidance, or never will
	run      *runs.Run

	mu   sync.Mutex
	live job.Progress
}

// declinedError means that this worker cannot make sense of the job, although another may.
type declinedError struct{ error }

// unfitError means that this worker lacks what the job needs: an agent, a login, a sandbox, or headroom in a plan.
type unfitError struct{ error }

// hopelessError means that the job would fail in the same way anywhere.
type hopelessError struct{ error }

// attempt is the activity. It returns the job's result, or an error that gives the job back.
func (w *worker) attempt(ctx context.Context, assignment flow.Assignment) (job.Progress, error) {
	name, n := assignment.Ticket.Name, assignment.Progress.Attempt
	a := &jobAttempt{
		Assignment: assignment, w: w, launched: make(chan struct{}),
		log:  w.Log.With("batch", assignment.Batch.ID, "job", name, "attempt", n),
		live: assignment.Progress.With(journal.StatusRunning, ""),
	}
	a.live.Worker = w.Name
	a.saver = saver{folder: w.Store.Attempt(a.Batch, name, n), env: w.Agents.caller.Env, report: a.reportSave}
	key := attemptKey{flow.JobID(a.Batch, name), n}
	w.mu.Lock()
	w.attempts[key] = a
	w.mu.Unlock()

	work, release := a.hold(ctx)
	defer release()
	a.log.Info("began")
	result, err := a.work(work)
	result, err = a.conclude(result, err, context.Cause(work))

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.attempts[key] == a { // the number of one that was never heard of is given out again
		delete(w.attempts, key)
	}
	if w.draining && err == nil {
		w.drained = append(w.drained, assignment)
	}
	return result, err
}

// hold keeps the lease until release is called. work ends, with the reason as its cause, when the agent must stop.
// It returns after the first heartbeat, so an attempt of which the server never heard has done nothing.
func (a *jobAttempt) hold(ctx context.Context) (work context.Context, release func()) {
	info := activity.GetInfo(ctx)
	work, end := context.WithCancelCause(context.WithoutCancel(ctx))
	forgetDrain := context.AfterFunc(a.w.handBack, func() { end(errHandedBack) })
	forgetActivity := context.AfterFunc(ctx, func() {
		if temporal.IsCanceledError(context.Cause(ctx)) {
			end(errStopped)
		}
		end(errLost)
	})
	holding, letGo := context.WithCancel(context.Background())
	unheard, heard := context.WithCancel(work)
	var holder sync.WaitGroup
	holder.Go(func() {
		beat := func(ctx context.Context) error {
			return a.w.Client.RecordActivityHeartbeat(ctx, info.TaskToken, a.progress())
		}
		lease{timeout: info.HeartbeatTimeout, beat: beat, held: heard, end: end}.hold(holding)
	})
	<-unheard.Done()
	return work, func() {
		forgetDrain()
		forgetActivity()
		letGo()
		holder.Wait()
		end(nil)
	}
}

func (a *jobAttempt) progress() job.Progress {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.live
}

func (a *jobAttempt) update(change func(*job.Progress)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.live)
}

// conclude tells the workflow what came of the work. interruption is why it was told to end, if it was.
func (a *jobAttempt) conclude(result job.Progress, err, interruption error) (job.Progress, error) {
	if err != nil {
		result = a.progress()
	}
	kind := flow.Broken
	_, hopeless := errors.AsType[hopelessError](err)
	_, declined := errors.AsType[declinedError](err)
	switch {
	case err == nil:
	case errors.Is(interruption, errStopped):
		result, err = result.With(protocol.StatusStopped, ""), nil
	case errors.Is(interruption, errHandedBack):
		kind, err = flow.HandedBack, interruption
	case interruption != nil:
		err = interruption
	case hopeless:
		result, err = result.With(protocol.StatusFailed, a.w.mask.Text(err.Error())), nil
	case isUnfit(err) && !a.saver.failed: // a folder is kept for each failed save, so those must be few
		kind, err = flow.Unfit, fmt.Errorf("worker %s stepped aside: %w", a.w.Name, err)
		if a.saver.runLease == nil && !a.Salvage {
			result.Attempt-- // it has stored nothing, so its number is free
		}
	case declined:
		kind, err = flow.Declined, fmt.Errorf("worker %s cannot run it: %w", a.w.Name, err)
	}
	if err == nil {
		a.log.Info("ended", "status", result.Status, "spent", result.SpentUSD.String(), "cycles", result.Cycles)
		return result, nil
	}
	result = result.With(job.StatusQueued, a.w.mask.Text(err.Error()))
	a.log.Warn("gave the job back", "reason", result.Message)
	return job.Progress{}, temporal.NewApplicationErrorWithOptions(result.Message, kind, temporal.ApplicationErrorOptions{
		Details: []any{result}, Category: temporal.ApplicationErrorCategoryBenign, // or the SDK logs it again
	})
}

// isUnfit reports whether the fault lies with this worker, so that the job should wait for another.
func isUnfit(err error) bool {
	_, unfit := errors.AsType[unfitError](err)
	return unfit || store.IsOutage(err) || errors.Is(err, store.ErrOtherRelease)
}

// work returns the job's result, or the reason why it has none yet.
func (a *jobAttempt) work(ctx context.Context) (job.Progress, error) {
	announce := sync.OnceFunc(func() { close(a.launched) })
	defer announce()
	if ctx.Err() != nil {
		return job.Progress{}, context.Cause(ctx)
	}
	if err := a.w.Store.Holds(ctx, a.Batch); err != nil {
		return job.Progress{}, err
	}
	earlier, checkpoint, err := a.w.Store.LastCheckpoint(ctx, a.Batch, a.Ticket.Name, a.Progress.Attempt)
	switch {
	case checkpoint.Result != nil: // its worker died with nothing left to do but to say so
		return *checkpoint.Result, nil
	case err != nil && (a.Salvage || !errors.Is(err, store.ErrNotFound)):
		return job.Progress{}, err
	}
	if a.dir, err = os.MkdirTemp(a.w.desk.dir, a.Ticket.Name+"-"); err != nil {
		return job.Progress{}, err
	}
	defer a.clear()

	j, err := a.w.Store.Job(ctx, a.Batch, a.Ticket)
	if err != nil {
		return job.Progress{}, err
	}
	if due := j.Due(); !a.Salvage && !due.IsZero() && !due.After(time.Now()) {
		return a.Progress.TooLate(), nil // the workflow has any earlier work salvaged
	}
	launch, err := a.prepare(ctx, j, cmp.Or(checkpoint.Commit, a.Progress.Commit))
	if err != nil {
		return job.Progress{}, err
	}
	var run *runs.Run
	if checkpoint.Segments > 0 {
		if run, err = a.restore(ctx, launch, earlier, checkpoint); err != nil {
			return job.Progress{}, fmt.Errorf("restore the checkpoint in %s: %w", earlier, err)
		}
	} else if a.Progress.Spend != (protocol.Spend{}) { // the store has lost the journal
		if run, err = a.runs().Restart(ctx, launch, runs.Remains{Spend: a.Progress.Spend, Rung: a.Progress.Rung}); err != nil {
			return job.Progress{}, err
		}
	}
	if a.Salvage {
		return a.deliver(ctx, j, run, func(journal.State) (protocol.Status, string) { return a.Progress.Status, a.Progress.Message })
	}
	next, err := a.begin(ctx, launch, run)
	if err != nil {
		return job.Progress{}, err
	}
	a.run = next.Run
	announce()
	if err := a.supervise(ctx, next); err != nil {
		return job.Progress{}, err
	}
	return a.deliver(ctx, j, a.run, ending)
}

// ending leaves out the agent's last answer, which is the report's to tell.
func ending(s journal.State) (protocol.Status, string) {
	if s.AtPaidCap() {
		return s.Status, option.Spelling(option.AsJSON).Sprintf("it has reached its cap on billed spend; to go on, commit any patch, "+
			"and submit the job in a new batch with a higher %s", option.Name("max_paid_usd"))
	}
	if (job.Progress{Status: s.Status}).Failed() {
		return s.Status, strings.TrimSpace(s.Message)
	}
	return s.Status, ""
}

// supervise runs the agent, and saves each cycle. It returns nil if the job has come to its end.
func (a *jobAttempt) supervise(ctx context.Context, next *runs.Lease) error {
	stopSaving := a.saver.follow(ctx)
	var broken error
	var route routeWatch
	state, err := next.Supervise(ctx, runs.Observer{
		State: a.observe,
		Entry: func(e *journal.Entry) {
			switch v := e.Value.(type) {
			case protocol.CycleFinished, protocol.VerifyFinished, protocol.InterventionApplied,
				protocol.CourseChanged, protocol.ReviewFinished, protocol.HoldoutFinished:
				a.saver.ask()
			case protocol.SpendUpdated:
				a.update(func(p *job.Progress) { p.Rung = lastRung(v.Lines) })
			case protocol.RouteAttempted:
				route.see(v)
				if isAccountLimit(v) {
					a.w.limits.note(v)
				}
			case protocol.PlanUpdated:
				a.w.limits.notePlan(v)
			case protocol.Failed:
				if infra, ok := v.Failure.(protocol.InfraFailure); ok {
					broken = errors.New(infra.Message)
				}
			}
		},
	})
	stopSaving()
	if cause := context.Cause(ctx); state.Status == protocol.StatusStopped && !errors.Is(cause, errStopped) {
		err = cmp.Or(cause, err)
	}
	if state.Status == protocol.StatusBlocked {
		broken = cmp.Or(a.blameWorker(route, next.Resolved().Launch.Options), broken)
	}
	if err = cmp.Or(err, broken); err != nil {
		return errors.Join(err, a.saver.insist(ctx, a.saver.save))
	}
	return nil
}

// blameWorker returns an [unfitError] if a job is blocked by this worker's plans, programs or logins.
func (a *jobAttempt) blameWorker(route routeWatch, options protocol.Options) error {
	if limited := route.limited(); len(limited) > 0 {
		return unfitError{cmp.Or(a.w.limits.whyAllLimited(limited, options.Reserve), errors.New("its plan was at its limit"))}
	}
	if err := route.missingSetUp(a.w.Agents.ready); err != nil {
		return a.w.Agents.avoid(options.Route, unfitError{err})
	}
	return nil
}

func lastRung(lines []protocol.LedgerLine) (rung protocol.Rung) {
	for _, line := range lines {
		rung = line.Source
	}
	return rung
}

// observe feeds the heartbeat. Only the workflow may say that the job has ended.
func (a *jobAttempt) observe(s journal.State) {
	a.update(func(p *job.Progress) {
		p.Grade, p.Score = s.Grade, s.Score
		p.Spend, p.Cycles, p.Agent = s.Spend, s.Cycles, s.Agent
		if s.Live() {
			p.Status = s.Status
		}
	})
}

// reportSave shows in the job's status, and once in the log, that its work is not being stored.
func (a *jobAttempt) reportSave(err error) {
	var problem string
	if err != nil {
		problem = "its work is not stored yet: " + a.w.mask.Text(err.Error())
	}
	if problem != "" && a.progress().Message == "" {
		a.log.Warn("a save failed; trying again", "problem", problem)
	}
	a.update(func(p *job.Progress) { *p = p.With(p.Status, problem) })
}

// deliver stores the patch and the reports of a run that has ended, and then the result.
func (a *jobAttempt) deliver(ctx context.Context, j job.Job, run *runs.Run, how func(journal.State) (protocol.Status, string)) (job.Progress, error) {
	var result job.Progress
	err := a.saver.insist(ctx, func(ctx context.Context) error {
		if result.Winner == 0 { // once is enough, however long the store is down
			state, err := run.Export(ctx, fmt.Sprintf("%s at %s", j.Repo, a.saver.saved.Commit), a.saver.folder.String())
			if err != nil {
				return err
			}
			err = run.CheckWork(ctx, "", state.Patch.ToTree, state.Patch.AllTree)
			if _, a.saver.withheld = errors.AsType[*deliver.SecretError](err); err != nil && !a.saver.withheld {
				return err
			}
			a.observe(state)
			result = a.progress().With(how(state))
			result.Winner, result.Files = result.Attempt, state.Patch.FileCount
			if a.saver.withheld {
				result = result.With(protocol.StatusFailed, fmt.Sprintf("%v, so the patch stays on worker %s, whose log names the folder", err, a.w.Name))
				result.Files = 0
			}
			for _, warning := range state.Warnings {
				result.Warnings = append(result.Warnings, warning.Kind)
			}
		}
		return a.saver.finish(ctx, run, result)
	})
	return result, err
}

// clear removes the attempt's folder, unless it has the only copy of some work.
func (a *jobAttempt) clear() {
	if a.saver.hasOnlyCopy() {
		kept := a.w.desk.keep(a.dir)
		a.log.Error("the work could not be stored, and is kept on this machine", "folder", kept)
		a.update(func(p *job.Progress) { p.Kept = a.w.Name + ":" + kept })
	} else if err := files.RemoveTree(a.dir); err != nil {
		a.log.Warn("the clone could not be removed", "error", err)
	}
}
