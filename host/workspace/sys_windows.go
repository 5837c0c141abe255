package workspace

import (
	"io/fs"
	"os/exec"
	"syscall"
)

// detach keeps Ctrl-C from voiding the checkpoint that is being taken.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// keepOwner has nothing to do: a new file inherits its access from its folder.
func keepOwner(string, fs.FileInfo) {}
