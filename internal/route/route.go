// Package route decides which agent works next, and when.
//
// A [Route] reads no clock and does no I/O: its caller reports what happened, passes in the
// time, and does the waiting. Without a success in between, every sequence of failures ends.
package route

import (
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// Step is what to do next: give up if Exhausted, else wait if Until is set, else try Candidate.
type Step struct {
	Index     int
	Candidate protocol.Candidate

	Until  time.Time // ask again then
	Reason string

	Exhausted bool // [Route.Explain] says why
}

// Route tracks the candidates of one Attempt. It is not safe for concurrent use.
type Route struct {
	slots        []slot
	waitForReset time.Duration
	worked       bool

	wait         Step          // the latest wait, which is repeated until it is over
	resetWaited  time.Duration // the part of waitForReset that is used up
	outageWaited time.Duration // the part of longestOutage that is used up
	outageRounds int
}

// New returns a route over candidates, the most preferred first. It waits up to waitForReset
// for a subscription's limit to lift, rather than pay or end. Until a launch tells who pays for a
// candidate, describe does.
func New(candidates []protocol.Candidate, describe func(protocol.Candidate) harness.Description, waitForReset time.Duration) *Route {
	r := &Route{waitForReset: waitForReset}
	for _, candidate := range candidates {
		r.slots = append(r.slots, slot{candidate: candidate, billed: describe(candidate).Billed()})
	}
	return r
}

// Next returns the most preferred candidate that is usable now, or a wait, or the end.
// Call it at each cycle's boundary, after each failure and after each wait.
func (r *Route) Next(now time.Time) Step {
	if now.Before(r.wait.Until) {
		return r.wait
	}
	worthWaiting, couldPay := false, false
	for i := range r.slots {
		switch s := &r.slots[i]; {
		case !s.usable(now):
			worthWaiting = worthWaiting || !s.billed && r.resetPause(s, now) > 0
		case s.billed && worthWaiting:
			couldPay = true
		default:
			return Step{Index: i, Candidate: s.candidate}
		}
	}
	return r.waitOrEnd(now, couldPay)
}

// Failed records that a candidate could not be launched, or that its turn failed.
func (r *Route) Failed(index int, err *harness.Error, now time.Time) {
	r.slots[index].fail(err, now)
}

// Succeeded records that a candidate answered a cycle.
func (r *Route) Succeeded(index int) {
	s := &r.slots[index]
	if !s.billed || s.limits > 0 {
		r.resetWaited = 0 // paid cycles do not renew the wait, or each would be followed by another
	}
	*s = slot{candidate: s.candidate, billed: s.billed, retired: s.retired}
	r.worked, r.outageWaited, r.outageRounds = true, 0, 0
	r.newRound()
}

// Worked records that the run has done work, which makes an outage worth waiting out.
func (r *Route) Worked() { r.worked = true }

// Recall takes over each agent's strikes from earlier Attempts. One that they had retired starts afresh: somebody may have mended it.
func (r *Route) Recall(strikes map[string]int) {
	for i := range r.slots {
		r.slots[i].strikes = strikes[r.slots[i].candidate.Agent] % maxStrikes
	}
}

// Billed records who turned out to pay for a candidate.
func (r *Route) Billed(index int, billed bool) { r.slots[index].billed = billed }

// Retire takes a candidate off the route for good. The reason should name the mend.
func (r *Route) Retire(index int, reason string) {
	r.slots[index].retired = &retirement{reason: reason}
	r.wait = Step{}
}

// RetryNow ends a wait and every cool-down, and renews the time that may be waited.
func (r *Route) RetryNow() {
	for i := range r.slots {
		r.slots[i].until = time.Time{}
	}
	r.wait, r.resetWaited, r.outageWaited, r.outageRounds = Step{}, 0, 0, 0
	r.newRound()
}

// newRound gives each candidate that is not retired another turn, once it has cooled down.
func (r *Route) newRound() {
	for i := range r.slots {
		r.slots[i].hadItsTurn = false
	}
}
