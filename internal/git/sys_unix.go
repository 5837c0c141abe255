//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// detach gives git a session of its own. Without a terminal nothing can prompt,
// Ctrl-C does not void the checkpoint that is being taken, and cancelling
// reaches filters and ssh too. TERM lets git remove its lock files; whatever
// ignores it is killed after pipeGrace.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	tieToCaller(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
}
