package host

import (
	"context"

	"example.com/runhost/protocol"
)

// A seat is what an operator addresses: the parent or one child. The parent's seat outlasts
// the sessions that take it in turn. But for wake, only the owner goroutine uses its fields.
type seat struct {
	protocol.SessionState
	phase    phase
	session  *session // nil while nobody has the seat
	guidance guidance

	idleShown bool // SessionIdle was emitted since the last turn
	continued bool // the operator sent Continue

	wake chan struct{} // tells the seat's one waiter to look again
}

type phase int

const (
	inTransit phase = iota // briefly between the other phases; actions wait
	working                // in a turn; actions go to the agent
	idle                   // between turns; actions change only the seat
	returned               // for good; actions are rejected
)

func newSeat(p phase) *seat { return &seat{phase: p, wake: make(chan struct{}, 1)} }

// notify says that something changed for which the seat's worker may be waiting.
func (s *seat) notify() { signal(s.wake) }

// signal leaves a value in a channel with room for one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// enter moves a seat on, and lets the actions through that waited for it. Call it on the owner goroutine.
func (a *attempt) enter(s *seat, p phase) {
	s.phase = p
	a.dispatch()
}

// await returns once ready, which runs as the owner, reports true.
func (a *attempt) await(ctx context.Context, s *seat, ready func() bool) error {
	for {
		var done bool
		if a.do(func() { done = ready() }); done {
			return nil
		}
		select {
		case <-s.wake:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-a.over:
			return context.Canceled
		}
	}
}

// hasAnnouncedSession reports whether the stream knows of the seat's session. An event of one that
// is only launched would force out its SessionStarted before some agents have told their id. Call it on the owner goroutine.
func (s *seat) hasAnnouncedSession() bool { return s.session != nil && s.session.announced }

// showIdle emits SessionIdle, once between two turns. Call it on the owner goroutine.
func (s *seat) showIdle() {
	if !s.idleShown && s.hasAnnouncedSession() {
		s.idleShown = true
		s.session.emit(protocol.SessionIdle{})
	}
}
