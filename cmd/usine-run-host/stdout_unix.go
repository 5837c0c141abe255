//go:build unix

package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reserveStdout returns a private copy of standard output, and points descriptor 1 at
// standard error. No stray print, even of C code or the runtime, can then corrupt the stream.
func reserveStdout() (*os.File, error) {
	private, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(private), "stdout"), unix.Dup2(unix.Stderr, unix.Stdout)
}

// awaitHangUp blocks until nobody can read out any more. Without it, a quiet agent would
// spend on until the next frame fails to be written.
func awaitHangUp(out *os.File) (hungUp bool) {
	conn, err := out.SyscallConn()
	if err != nil {
		return false
	}
	_ = conn.Control(func(fd uintptr) {
		watched := []unix.PollFd{{Fd: int32(fd)}} // errors and hang-ups need no asking for
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(watched, -1)
		}
		hungUp = err == nil && watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
	})
	return hungUp
}
