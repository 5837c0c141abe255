package runs

import (
	"context"
	"errors"
	"os"
	"time"
)

// errLocked means that another holder has the lock.
var errLocked = errors.New("locked by another process")

// How long to wait for a run's lock.
const (
	probeWait  = 250 * time.Millisecond // outlasts a probe, which holds it for an instant
	keeperWait = 3 * time.Second        // outlasts the keepers of a supervisor that was killed
	lockRetry  = 5 * time.Millisecond
)

// acquire locks path exclusively until every copy of the returned file is closed.
func acquire(ctx context.Context, path string, wait time.Duration) (*os.File, error) {
	deadline := time.Now().Add(wait)
	for {
		file, err := tryLock(path)
		if !errors.Is(err, errLocked) || time.Now().After(deadline) {
			return file, cannotWrite(err)
		}
		if err := sleep(ctx, lockRetry); err != nil {
			return nil, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
