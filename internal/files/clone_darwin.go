package files

import "golang.org/x/sys/unix"

// clone makes a reflink, with the source's permissions and time.
func clone(source, target string) error { return unix.Clonefile(source, target, unix.CLONE_NOFOLLOW) }
