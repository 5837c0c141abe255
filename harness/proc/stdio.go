package proc

import (
	"errors"
	"io"
	"os"
	"sync"
)

// maxPipeSize is the most that a pipe can hold, and so the most that an ended tree can have left in one.
const maxPipeSize = 1 << 20

// stdio is one side of a command's three standard streams.
type stdio struct{ in, out, err *os.File }

func openStdio(pipeStdin bool) (host, child stdio, err error) {
	var errIn, errOut, errErr error
	if pipeStdin {
		child.in, host.in, errIn = os.Pipe()
	} else {
		child.in, errIn = os.Open(os.DevNull)
	}
	host.out, child.out, errOut = os.Pipe()
	host.err, child.err, errErr = os.Pipe()
	if err = errors.Join(errIn, errOut, errErr); err != nil {
		host.close()
		child.close()
	}
	return host, child, err
}

func (s stdio) close() { closeFiles(s.in, s.out, s.err) }

// closeFiles accepts nil files.
func closeFiles(files ...*os.File) {
	for _, f := range files {
		f.Close()
	}
}

// An output reads one of a command's pipes and logs what it reads.
type output struct {
	pipe *os.File
	log  io.WriteCloser

	mu     sync.Mutex // held during a read
	closed bool
	rest   []byte // what was in the pipe when it was closed
}

func (o *output) Read(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		n, err := o.pipe.Read(p)
		if n > 0 || err == nil {
			_, _ = o.log.Write(p[:n])
			return n, nil
		}
		o.close() // at EOF, or interrupted by finish
	}
	if len(o.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(p, o.rest)
	o.rest = o.rest[n:]
	return n, nil
}

// finish moves what an ended tree left in the pipe to memory. So the descriptor is released however
// slow the reader is, and EOF does not depend on who else holds the pipe.
func (o *output) finish() {
	interruptReads(o.pipe)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.closed {
		o.close()
	}
}

func (o *output) close() {
	o.rest, _ = io.ReadAll(io.LimitReader(leftIn(o.pipe), maxPipeSize)) // any error means that the pipe is empty
	o.closed = true
	o.pipe.Close()
	_, _ = o.log.Write(o.rest)
	o.log.Close()
}

// maskedLog returns a writer that masks once for all of logs, of which any may be nil.
func (l Launcher) maskedLog(logs ...io.Writer) io.WriteCloser {
	mask := l.Mask
	if len(logs) == 1 && logs[0] == nil {
		mask = nil // nobody would read the result
	}
	return mask.Writer(bestEffort(logs))
}

// bestEffort writes to each writer that is not nil, and never fails: a full disk must not stop a command.
type bestEffort []io.Writer

func (b bestEffort) Write(p []byte) (int, error) {
	for _, w := range b {
		if w != nil && len(p) > 0 {
			_, _ = w.Write(p)
		}
	}
	return len(p), nil
}
