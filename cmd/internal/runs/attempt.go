package runs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/host"
	"example.com/runhost/host/budget"
	"example.com/runhost/host/workspace"
	"example.com/runhost/protocol"
)

// Attempt is the right to run a run's next Attempt. The run counts as running from the moment
// that it exists, so its holder must call either Supervise or Detach, once.
type Attempt struct {
	Run       *Run
	Workspace workspace.Workspace

	lock   *os.File
	launch config.Launch // as the run was created
	tools  config.Tools
	start  protocol.Start
}

// Resolved describes the Attempt, with what a resume has changed.
func (a *Attempt) Resolved() config.Resolved {
	resolved := config.Resolved{Launch: a.launch, Tools: a.tools}
	resolved.Launch.Options = *a.start.Options
	resolved.Plan, _ = budget.NewPlan(a.start.Options.Budget, a.tools.Prices) // the host reports a bad budget
	return resolved
}

// announce journals the Start of the nth Attempt.
func (a *Attempt) announce(n int, task string, options protocol.Options) error {
	a.start = protocol.Start{
		Spec:    protocol.Spec{AttemptID: fmt.Sprintf("%s/%d", a.Run.ID, n), Task: task},
		Options: &options,
	}
	writer, err := journal.OpenWriter(a.Run.Dir)
	if err != nil {
		return err
	}
	return errors.Join(protocol.NewWriter(writer.Stream()).Write(a.start), writer.Close())
}

// Supervise runs the Attempt in this process, and returns the run's last state. Cancelling ctx
// stops the run. However it ends, the patch and the reports are written before the lock is let go.
//
// A run that fails is no error: its status says so. The error is about the run's own files.
func (a *Attempt) Supervise(ctx context.Context, observer Observer) (journal.State, error) {
	defer a.lock.Close()
	finishing := context.WithoutCancel(ctx)
	files, err := a.Run.openPublisher(observer)
	if err != nil {
		return a.abandon(err)
	}
	defer files.close()
	files.update(finishing)

	hosted := make(chan error, 1)
	go func() { hosted <- a.host(ctx) }()
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-tick:
			files.update(finishing)
		case err := <-hosted:
			return a.conclude(finishing, files, err)
		}
	}
}

// Abandon gives up an Attempt instead of supervising it. The run ends as failed, with cause as the reason.
func (a *Attempt) Abandon(cause error) {
	defer a.lock.Close()
	_, _ = a.abandon(cause) // the error is cause
}

// abandon ends an Attempt that could not begin.
func (a *Attempt) abandon(cause error) (journal.State, error) {
	// If this fails too, the run is lost, and can be resumed just the same.
	_ = a.Run.record(journal.SupervisorError{Message: cause.Error(), Fatal: true})
	state, _, _ := a.Run.look()
	return state, cause
}

// host runs the Attempt between the journal and the control folder. If the journal cannot be
// written, the host sees its output fail, and ends the agents.
func (a *Attempt) host(ctx context.Context) error {
	writer, err := journal.OpenWriter(a.Run.Dir)
	if err != nil {
		return err
	}
	defer writer.Close()
	log, err := a.Run.openLog()
	if err != nil {
		return err
	}
	defer log.Close()

	input, send := io.Pipe()
	over := make(chan struct{})
	var relaying sync.WaitGroup
	relaying.Go(func() {
		r := relay{dir: a.Run.Path(controlDir), start: a.start, journal: writer.Stream(), host: send}
		if err := r.run(ctx, over); err != nil {
			send.CloseWithError(err)
		}
	})
	defer relaying.Wait()
	defer input.Close()
	defer close(over)

	return host.Run(context.WithoutCancel(ctx), host.Config{
		Dir: a.Workspace.Dir, StateDir: a.Run.Dir, KeepLogs: true, Lock: a.lock, Log: log,
		Env: a.tools.Env, Secrets: a.tools.Secrets, Registry: a.tools.Registry, Prices: a.tools.Prices,
	}, input, writer.Stream())
}

func (r *Run) openLog() (*os.File, error) {
	file, err := os.OpenFile(r.Path(hostLogFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return file, cannotWrite(err)
}

// conclude tries each step even if the one before has failed, so that as much as possible is saved.
func (a *Attempt) conclude(ctx context.Context, files *publisher, hostErr error) (journal.State, error) {
	run, err := files.catchUp()
	if run.Status != journal.StatusLost {
		hostErr = nil // the terminal frame has told it
	} else if hostErr != nil {
		_ = a.Run.record(journal.SupervisorError{Message: hostErr.Error(), Fatal: true}) // hostErr says why this fails
	}
	if patchErr := a.Run.savePatches(ctx, run, a.tools, nil); patchErr != nil {
		patchErr = fmt.Errorf("the patch was not saved, and the work is still in %s: %w", run.Workspace, cannotWrite(patchErr))
		_ = a.Run.record(journal.SupervisorError{Message: patchErr.Error()})
		err = errors.Join(err, patchErr)
	}
	state, filesErr := files.finish(ctx)
	return state, errors.Join(hostErr, err, filesErr)
}
