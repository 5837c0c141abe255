package link

import (
	"errors"
	"io"
	"sync"
)

// maxBacklog is how much may wait for a CLI that does not read.
const maxBacklog = 64 << 20

var errBacklog = errors.New("it has stopped reading its input")

// An outbox holds the lines that the CLI has yet to read. Senders never wait for the pipe: the
// reader is one of them, and a CLI may not read again until its own output is taken.
type outbox struct {
	wake chan struct{} // holds a token if there is news for the writer

	mu      sync.Mutex
	lines   [][]byte
	backlog int // bytes in lines
	closed  bool
}

func newOutbox() *outbox { return &outbox{wake: make(chan struct{}, 1)} }

func (o *outbox) put(line []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed:
		return ErrClosed
	case o.backlog >= maxBacklog:
		return errBacklog
	}
	o.lines = append(o.lines, line)
	o.backlog += len(line)
	o.nudge()
	return nil
}

func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.nudge()
}

func (o *outbox) nudge() {
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

// take returns the oldest line, or nil.
func (o *outbox) take() (line []byte, closed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.lines) > 0 {
		line, o.lines[0] = o.lines[0], nil
		o.lines = o.lines[1:]
		o.backlog -= len(line)
	}
	return line, o.closed
}

// writeTo writes lines until the outbox is closed and empty, a write fails, or quit is closed.
func (o *outbox) writeTo(w io.Writer, quit <-chan struct{}) error {
	for {
		switch line, closed := o.take(); {
		case line != nil:
			if _, err := w.Write(line); err != nil {
				return err
			}
		case closed:
			return nil
		default:
			select {
			case <-o.wake:
			case <-quit:
				return nil
			}
		}
	}
}
