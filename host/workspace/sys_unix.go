//go:build unix

package workspace

import (
	"io/fs"
	"os"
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

// keepOwner gives file the owner and group of original, as far as this user may.
func keepOwner(file string, original fs.FileInfo) {
	if stat, ok := original.Sys().(*syscall.Stat_t); ok {
		_ = os.Lchown(file, int(stat.Uid), int(stat.Gid))
	}
}
