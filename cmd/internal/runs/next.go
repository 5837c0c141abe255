package runs

import (
	"context"
	"errors"
	"fmt"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/protocol"
)

// adjuster changes the options that a run would otherwise go on with, or refuses to go on.
type adjuster func(*Attempt, journal.Run, protocol.Options) (protocol.Options, error)

// nextAttempt takes the run's lock, and journals the Start that follows from its history. Every way
// to go on with a run passes here, so that each knows the same of the earlier Attempts.
func (r *Run) nextAttempt(ctx context.Context, adjust adjuster) (*Attempt, error) {
	lock, err := acquire(ctx, r.Path(runLockFile), keeperWait)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("run %s is still live; stop it first, or continue it if it is paused or waiting", r.ID)
	} else if err != nil {
		return nil, err
	}
	a := &Attempt{Run: r, lock: lock}
	if err := a.announceNext(ctx, adjust); err != nil {
		lock.Close()
		return nil, err
	}
	return a, nil
}

func (a *Attempt) announceNext(ctx context.Context, adjust adjuster) error {
	history, err := journal.Replay(a.Run.Dir, nil)
	if err != nil {
		return err
	}
	if err := a.Run.migrate(ctx, history.Run(false)); err != nil {
		return err
	}
	if _, err := history.Advance(nil); err != nil {
		return err
	}
	run := history.Run(false)
	if err := a.equip(run); err != nil {
		return err
	}
	options := run.Options
	options.Resume = history.Resume()
	options.PassEnv = a.tools.PassEnv(options.PassEnv) // an env file may have gained variables
	if options, err = adjust(a, run, options); err != nil {
		return err
	}
	return a.announce(run.Attempts+1, run.Created.Task, options)
}

// equip reads anew the env files and executors that the run was started with.
func (a *Attempt) equip(run journal.Run) error {
	launch, err := launchOf(run)
	if err == nil {
		a.launch, a.Workspace = launch, run.Created.Workspace
		a.tools, err = launch.Tools(a.Run.env)
	}
	return err
}
