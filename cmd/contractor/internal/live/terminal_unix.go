//go:build unix

package live

import (
	"golang.org/x/sys/unix"

	"example.com/runhost/harness/proc"
)

func (t Terminal) isOurs() bool {
	return proc.Getenv(t.env, "TERM") != "" && t.inForeground() && !t.typedAhead()
}

// inForeground is false for a shell's background job. Taking the keyboard would get it suspended,
// and a suspended supervisor meters nothing while its agent goes on spending.
func (t Terminal) inForeground() bool {
	owner, err := unix.IoctlGetInt(int(t.in.Fd()), unix.TIOCGPGRP)
	group, _ := unix.Getpgid(0) // a process can always learn its own
	return err == nil && owner == group
}

// typedAhead reports a line that waits for the shell, such as the rest of a paste. The view
// would swallow it, and take the p of "contractor apply" for a pause.
func (t Terminal) typedAhead() bool {
	var waiting unix.FdSet
	fd := int(t.in.Fd())
	waiting.Set(fd)
	n, _ := unix.Select(fd+1, &waiting, nil, nil, &unix.Timeval{})
	return n > 0
}
