package client

import (
	"errors"
	"io"
	"os"
	"time"
)

// Once the host is gone, its pipe has ended when this many reads in a row find it empty.
// One is too few: on a stalled machine, a deadline can pass before the read has begun.
const (
	emptyReads = 2
	readLimit  = 500 * time.Millisecond
)

// hostOutput reads a host's stdout, and ends even if a process that a wrapper left behind
// keeps the pipe open. On Windows, whose pipes have no deadlines, it waits for that process.
type hostOutput struct {
	pipe   *os.File
	exited <-chan struct{}
}

func (o hostOutput) Read(p []byte) (int, error) {
	for left := emptyReads; left > 0; {
		select {
		case <-o.exited: // before the read, so that nothing that the host wrote is missed
			left--
		default:
		}
		_ = o.pipe.SetReadDeadline(time.Now().Add(readLimit))
		if n, err := o.pipe.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, io.EOF
}
