package git

import "syscall"

// tieToCaller has the kernel end git if the thread that starts it dies. A git that outlived a
// killed supervisor would write to the workspace beside the one that resumes the run.
func tieToCaller(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGTERM }
