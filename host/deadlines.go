package host

import (
	"context"
	"sync"
	"time"
)

// A timeLimit bounds one step of stopping. After a Cancel or a signal the host must be gone
// within 1.5 s, so each step also has a deadline that counts from that moment.
type timeLimit struct {
	usual  time.Duration // from the start of the step; zero is no limit
	urgent time.Duration // from the Cancel or the signal
}

// The steps, in order.
var (
	interruptLimit  = timeLimit{5 * time.Second, 450 * time.Millisecond}   // a turn ends by itself
	closeLimit      = timeLimit{5 * time.Second, 800 * time.Millisecond}   // an agent exits by itself
	checkpointLimit = timeLimit{10 * time.Minute, 1100 * time.Millisecond} // git records the work
	publishLimit    = timeLimit{10 * time.Minute, 1200 * time.Millisecond} // the checkout gets the checkpoints
	cleanUpLimit    = timeLimit{11 * time.Minute, 1250 * time.Millisecond} // the workers return
	drainLimit      = timeLimit{0, 1400 * time.Millisecond}                // the reader takes the last frame
	logLimit        = timeLimit{time.Second, 1420 * time.Millisecond}      // the same for the log
)

const (
	// patience is how long the actions ahead of a Cancel or of bad input get to take effect.
	patience = 200 * time.Millisecond

	launchTimeout   = 2 * time.Minute
	deliveryTimeout = time.Minute
)

// urgency records the moment at which the host was told to stop. It is safe for concurrent use.
type urgency struct {
	raise  func()
	raised context.Context
	since  time.Time // set before raised is done
}

func newUrgency() *urgency {
	raised, cancel := context.WithCancel(context.Background())
	u := &urgency{raised: raised}
	u.raise = sync.OnceFunc(func() {
		u.since = time.Now()
		cancel()
	})
	return u
}

// limit returns a context that ends at the earlier of l's two deadlines.
func (u *urgency) limit(l timeLimit) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.Background())
	stopTimer := func() bool { return false }
	if l.usual > 0 {
		stopTimer = time.AfterFunc(l.usual, cancel).Stop
	}
	stopWatching := context.AfterFunc(u.raised, func() {
		select {
		case <-time.After(time.Until(u.since.Add(l.urgent))):
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		stopTimer()
		stopWatching()
		cancel()
	}
}
