//go:build unix && !linux

package git

import "syscall"

// tieToCaller can do nothing here: if this process is killed, a git that is at work runs to its end.
func tieToCaller(*syscall.SysProcAttr) {}
