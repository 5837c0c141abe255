package proc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

const (
	// MaxLine is the length of the longest line that a [LineReader] returns.
	MaxLine = 64 << 20

	// maxHeapLine is the length past which a line moves to a reservation of full size. Growing a
	// slice all the way would hold the line two or three times over.
	maxHeapLine = 1 << 20
	maxRawLine  = MaxLine + len("\r\n")
)

// ErrLineTooLong says that a line was longer than [MaxLine] and was skipped. Reading can go on.
var ErrLineTooLong = errors.New("a line is longer than 64 MiB")

// A LineReader splits a stream at LF, and nowhere else. On Unix a long line costs little more memory
// than its length, until the next call of [LineReader.Next].
type LineReader struct {
	src     *bufio.Reader
	err     error  // that ended src
	heap    []byte // reused for lines that outgrow src's buffer
	release func() // frees the last line's reservation, if it had one
}

// NewLineReader returns a LineReader of r.
func NewLineReader(r io.Reader) *LineReader {
	return &LineReader{src: bufio.NewReaderSize(r, 64<<10)}
}

// Next returns the next line without its LF or CRLF. A last line needs no ending; after it comes
// the stream's error, usually [io.EOF]. The line's memory may be unmapped by the next call: copy
// whatever is to be kept.
func (r *LineReader) Next() ([]byte, error) {
	r.free()
	if r.err != nil {
		return nil, r.err
	}
	line, more := r.fragment()
	if more {
		return r.assemble(line)
	}
	if len(line) == 0 {
		return nil, r.err
	}
	return trimEnding(line), nil
}

// fragment reads to the end of the line, or as far as the buffer allows.
func (r *LineReader) fragment() (part []byte, more bool) {
	part, err := r.src.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return part, true
	}
	r.err = err
	return part, false
}

// assemble reads the rest of a line that opens with part.
func (r *LineReader) assemble(part []byte) ([]byte, error) {
	r.heap = append(r.heap[:0], part...)
	line := r.heap
	for more := true; more; {
		part, more = r.fragment()
		size := len(line) + len(part)
		if size > maxRawLine {
			return nil, r.skip(more)
		}
		if size > maxHeapLine && r.release == nil {
			var room []byte
			room, r.release = reserve(maxRawLine)
			line = append(room[:0], line...)
		}
		line = append(line, part...)
		if r.release == nil {
			r.heap = line
		}
	}
	if line = trimEnding(line); len(line) > MaxLine {
		return nil, r.skip(false)
	}
	return line, nil
}

// skip gives up the current line, and discards what is still to come of it.
func (r *LineReader) skip(more bool) error {
	r.free()
	for more {
		_, more = r.fragment()
	}
	return ErrLineTooLong
}

func (r *LineReader) free() {
	if r.release != nil {
		r.release()
		r.release = nil
	}
}

func trimEnding(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}
