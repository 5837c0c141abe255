package host

import (
	"errors"
	"io"

	"example.com/runhost/protocol"
)

var errInputEnded = errors.New("the input ended before the Attempt did; keep stdin open, or pass --on-eof continue")

// readInput hands the operator's envelopes to the owner, until one ends the Attempt.
func (a *attempt) readInput(frames *protocol.Reader) {
	for {
		in, err := frames.ReadInbound()
		switch {
		case errors.Is(err, io.EOF) && a.cfg.ContinueOnEOF:
		case errors.Is(err, io.EOF):
			a.do(func() { a.askToEnd(hostFailure(errInputEnded)) })
		case err != nil:
			a.do(func() { a.askToEnd(hostFailure(err)) })
		case in.Action.Kind == protocol.Cancel:
			a.urgency.raise()
			a.do(func() { a.askToEnd(cancelled) })
		default:
			a.do(func() { a.receive(in) })
			continue
		}
		return
	}
}
