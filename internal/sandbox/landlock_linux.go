package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock's interface that have brought what is needed here.
const (
	landlockTruncate = 3
	landlockScopes   = 6
	landlockSockets  = 9
)

const (
	fileRights = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	writeRights = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_DIR |
		unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
)

// landlockVersion returns the kernel's, or 0 if that cannot protect a file.
func landlockVersion() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 || version < landlockTruncate {
		return 0
	}
	return int(version)
}

// restrict applies one ruleset to this thread. A second, for the scopes alone, would break renames between folders.
func (p *Policy) restrict(rules []rule) error {
	writing, reading := uint64(writeRights), uint64(0)
	if p.Gate != "" && p.Means.Landlock >= landlockSockets { // a daemon's socket, such as Docker's, is a way out too
		writing |= unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	}
	if p.Means.Mounts { // they have dealt with the exceptions, and more gently
		rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.right != write && r.path != "/" })
	} else if slices.ContainsFunc(rules, func(r rule) bool { return r.right == none }) {
		reading = unix.LANDLOCK_ACCESS_FS_READ_FILE
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writing | reading}
	if p.Means.Landlock >= landlockScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	set := ruleset{fd, rules}
	if err := errors.Join(set.grant("/", write, writing), set.grant("/", read, reading), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return fmt.Errorf("apply the Landlock ruleset: %w", errno)
	}
	return nil
}

type ruleset struct {
	fd    uintptr
	rules []rule
}

// grant gives the access from dir downwards, wherever the rules allow as much as needed. Landlock
// has no exceptions, so a folder that holds one gets nothing itself, and each entry beside it does.
func (s ruleset) grant(dir string, needed right, access uint64) error {
	if access == 0 {
		return nil
	}
	allowed := rightAt(s.rules, dir) <= needed
	exceptions := slices.DeleteFunc(slices.Clone(s.rules), func(r rule) bool { return !Below(dir, r.path) || r.right <= needed == allowed })
	if allowed && len(exceptions) == 0 {
		return s.add(dir, access)
	}
	var next []string
	if allowed {
		entries, _ := os.ReadDir(dir) // what cannot be listed stays closed
		for _, entry := range entries {
			next = append(next, filepath.Join(dir, entry.Name()))
		}
	}
	for _, r := range exceptions {
		if !allowed {
			next = append(next, r.path)
		}
	}
	for _, path := range next {
		if err := s.grant(path, needed, access); err != nil {
			return err
		}
	}
	return nil
}

// add passes over a link, which would open what it leads to, and over what has vanished.
func (s ruleset) add(path string, access uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return nil
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileRights
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall(unix.SYS_LANDLOCK_ADD_RULE, s.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)))
	if errno != 0 && errno != unix.EBADFD { // which is for a file of the kernel's own
		return fmt.Errorf("allow %s: %w", path, errno)
	}
	return nil
}
