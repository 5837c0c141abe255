//go:build unix

package live

import "golang.org/x/sys/unix"

// isOurs is false for a shell's background job. Taking the keyboard would get it suspended, and
// a suspended supervisor meters nothing while its agent goes on spending.
func (t Terminal) isOurs() bool {
	owner, err := unix.IoctlGetInt(int(t.in.Fd()), unix.TIOCGPGRP)
	group, _ := unix.Getpgid(0) // a process can always learn its own
	return err == nil && owner == group && t.getenv("TERM") != ""
}
