package runs

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/internal/checkpoint"
)

// ErrNotFound is in the chain of the error about a run that does not exist.
var ErrNotFound = errors.New("no such run")

// ErrNotLive is in the chain of the error about an action for a run that has ended.
var ErrNotLive = errors.New("the run is not live")

// DuplicateError means that an earlier call with the same idempotency key made the run.
type DuplicateError struct{ Run *Run }

func (e *DuplicateError) Error() string { return "this key has already started run " + e.Run.ID }

// removedError is about a run whose checkpoints are gone.
type removedError struct{ run *Run }

func (e removedError) Error() string {
	return fmt.Sprintf("the workspace and the checkpoints of run %s have been removed; what is left is in %s", e.run.ID, e.run.Path(artifactsDir))
}

func (removedError) Unwrap() error { return checkpoint.ErrNoStore }

// stillLive refuses to deliver the result of a run that has none yet.
func stillLive(run journal.Run) error {
	return option.Usagef("run %s is still live; wait for its end, or choose a finished cycle with %s (%d so far)", run.ID, option.Name("cycle"), run.Cycles)
}

// cannotWrite adds the mend to an error of the file system.
func cannotWrite(err error) error {
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w; free some space and try again", err)
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%w; make that folder writable and try again", err)
	}
	return err
}
