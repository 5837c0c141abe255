package host

import (
	"cmp"
	"errors"
	"io"

	"example.com/runhost/protocol"
)

// readInput hands the operator's envelopes to the owner, until one ends the Attempt.
func (a *attempt) readInput(frames *protocol.Reader) {
	for {
		in, err := frames.ReadInbound()
		switch {
		case errors.Is(err, io.EOF) && a.cfg.ContinueOnEOF:
		case errors.Is(err, io.EOF):
			mend := cmp.Or(a.cfg.EOFMend, "keep it open until the terminal frame")
			a.do(func() { a.askToEnd(hostFailure(errors.New("the input ended before the Attempt did; " + mend))) })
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
