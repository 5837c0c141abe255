package git

import (
	"os/exec"
	"syscall"
)

// detach keeps Ctrl-C from voiding the checkpoint that is being taken.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
