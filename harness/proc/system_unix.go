//go:build unix

package proc

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Shell returns the argv that runs script in the system's shell.
func Shell(script string) []string { return []string{"/bin/sh", "-c", script} }

// programFiles returns the files that a program's path may stand for.
func programFiles(path string, _ []string) []string { return []string{path} }

func executable(file string) bool { return unix.Access(file, unix.X_OK) == nil }

// interruptReads ends a blocked read of pipe, and fails those to come.
func interruptReads(pipe *os.File) { _ = pipe.SetReadDeadline(time.Unix(1, 0)) }

// leftIn returns a reader of what is in pipe now. It fails where it would have to wait.
func leftIn(pipe *os.File) io.Reader { return impatientReader{pipe} }

type impatientReader struct{ pipe *os.File }

func (r impatientReader) Read(p []byte) (n int, err error) {
	conn, err := r.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	// The host's end of a pipe is non-blocking, and Control knows no deadline.
	if conn.Control(func(fd uintptr) { n, err = unix.Read(int(fd), p) }) != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, err
}

// reserve returns memory outside Go's heap. It costs nothing until it is touched, does not raise the
// collector's target, and is the system's again as soon as release is called.
func reserve(size int) (room []byte, release func()) {
	room, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, func() {} // append will make do with the heap
	}
	return room, func() { _ = unix.Munmap(room) }
}
