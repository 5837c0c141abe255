package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

// Raw output is for debugging; the stream has the events. So a runaway may not fill the disk.
const (
	maxRunLog   = 64 << 20
	maxCycleLog = 8 << 20
)

// rawLogs keeps what the agents print: stdout.log and stderr.log for the whole run, and the
// same with prompt.md under cycles/N. A nil *rawLogs keeps nothing.
type rawLogs struct {
	dir            string
	stdout, stderr rawLog
}

func newRawLogs(dir string) *rawLogs {
	l := &rawLogs{dir: dir}
	// Without a log the run still goes on. A lasting fault shows in beginCycle.
	_ = l.stdout.run.open(filepath.Join(dir, "stdout.log"), maxRunLog)
	_ = l.stderr.run.open(filepath.Join(dir, "stderr.log"), maxRunLog)
	return l
}

func (l *rawLogs) beginCycle(cycle int, prompt string) error {
	if l == nil {
		return nil
	}
	dir := filepath.Join(l.dir, "cycles", strconv.Itoa(cycle))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "prompt.md"), []byte(prompt), 0o600),
		l.stdout.cycle.open(filepath.Join(dir, "stdout.log"), maxCycleLog),
		l.stderr.cycle.open(filepath.Join(dir, "stderr.log"), maxCycleLog),
	)
}

func (l *rawLogs) close() {
	if l != nil {
		for _, file := range []*cappedFile{&l.stdout.run, &l.stdout.cycle, &l.stderr.run, &l.stderr.cycle} {
			file.replace(nil, 0)
		}
	}
}

// rawLog is one stream's pair of files.
type rawLog struct{ run, cycle cappedFile }

func (l *rawLog) Write(p []byte) (int, error) {
	l.run.append(p)
	l.cycle.append(p)
	return len(p), nil
}

// cappedFile appends until the file has reached its size. It is safe for concurrent use.
type cappedFile struct {
	mu   sync.Mutex
	file *os.File
	room int64
}

func (f *cappedFile) open(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil {
		size -= info.Size()
	}
	f.replace(file, size)
	return nil
}

func (f *cappedFile) replace(file *os.File, room int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		f.file.Close()
	}
	f.file, f.room = file, room
}

func (f *cappedFile) append(p []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.room <= 0 {
		return
	}
	_, _ = f.file.Write(p[:min(int64(len(p)), f.room)])
	if f.room -= int64(len(p)); f.room <= 0 {
		fmt.Fprintln(f.file, "\n[this log is full; later output is left out]")
	}
}
