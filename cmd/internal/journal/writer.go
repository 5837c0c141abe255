package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"example.com/runhost/protocol"
)

// The lock is held for one write, so only a suspended process makes another wait for long.
const lockWait = 30 * time.Second

// syncMarks occur in the frames that must outlive a power cut: a cycle's end, its verdict,
// and a terminal frame. A false match costs only a sync.
var syncMarks = [][]byte{[]byte(`CycleFinished"`), []byte(`VerifyFinished"`), []byte(`effort":{`)}

// Writer appends whole lines to a journal. Any number of goroutines, and of Writers in any
// process, may append at once.
type Writer struct {
	mu   sync.Mutex
	file *os.File
	lock *flock.Flock
	end  int64 // the size after this Writer's last append, where a line is known to end
}

// OpenWriter opens the journal of the run directory dir, and creates it if need be.
func OpenWriter(dir string) (*Writer, error) {
	file, err := os.OpenFile(filepath.Join(dir, File), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, explain(err)
	}
	return &Writer{file: file, lock: flock.New(filepath.Join(dir, lockFile))}, nil
}

// Append writes a record and waits until it is on the disk.
func (w *Writer) Append(record Record) error {
	line, err := encodeRecord(record, protocol.Now())
	if err != nil {
		return fmt.Errorf("encode the %s record: %w", protocol.Tag(record), err)
	}
	return w.append(line, true)
}

// Stream returns a writer for one direction of one Attempt's frames. It takes chunks that end
// anywhere, and appends each line once it is whole. One goroutine at a time may use it.
func (w *Writer) Stream() io.Writer { return &stream{w: w} }

// Close closes the journal. A line that a stream never finished is dropped.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return explain(w.file.Close())
}

func (w *Writer) append(lines []byte, durable bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.acquire(); err != nil {
		return explain(err)
	}
	err := errors.Join(w.appendLocked(lines), w.lock.Unlock())
	if err == nil && durable {
		err = w.file.Sync()
	}
	return explain(err)
}

func (w *Writer) acquire() error {
	if locked, err := w.lock.TryLock(); locked || err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	_, err := w.lock.TryLockContext(ctx, time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process has held %s for %s; continue or end that process", w.lock.Path(), lockWait)
	}
	return err
}

func (w *Writer) appendLocked(lines []byte) error {
	if err := w.dropTornLine(); err != nil {
		return err
	}
	if _, err := w.file.WriteAt(lines, w.end); err != nil {
		return errors.Join(err, w.dropTornLine())
	}
	w.end += int64(len(lines))
	return nil
}

// dropTornLine cuts off what follows the last newline. No reader has taken those bytes.
func (w *Writer) dropTornLine() error {
	size, err := w.file.Seek(0, io.SeekEnd)
	if err != nil || size == w.end {
		return err
	}
	if w.end, err = lastLineEnd(w.file, size); err != nil || w.end == size {
		return err
	}
	return w.file.Truncate(w.end)
}

func lastLineEnd(file io.ReaderAt, size int64) (int64, error) {
	block := make([]byte, 4096)
	for size > 0 {
		block = block[:min(size, int64(len(block)))]
		size -= int64(len(block))
		if _, err := file.ReadAt(block, size); err != nil {
			return 0, err
		}
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 {
			return size + int64(i) + 1, nil
		}
	}
	return 0, nil
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk is full, so the journal cannot grow; free some space, then resume the run: %w", err)
	default:
		return fmt.Errorf("write the journal: %w", err)
	}
}

type stream struct {
	w       *Writer
	partial []byte
	err     error // sticks: after a gap, the next chunk could start in the middle of a line
}

func (s *stream) Write(chunk []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	cut := bytes.LastIndexByte(chunk, '\n') + 1
	if lines := chunk[:cut]; cut > 0 {
		if len(s.partial) > 0 {
			lines, s.partial = append(s.partial, lines...), nil
		}
		durable := slices.ContainsFunc(syncMarks, func(mark []byte) bool { return bytes.Contains(lines, mark) })
		if s.err = s.w.append(lines, durable); s.err != nil {
			return 0, s.err
		}
	}
	if s.partial = append(s.partial, chunk[cut:]...); len(s.partial) > maxLine {
		s.partial, s.err = nil, fmt.Errorf("write the journal: a line is longer than %d MiB", maxLine>>20)
		return cut, s.err
	}
	return len(chunk), nil
}
