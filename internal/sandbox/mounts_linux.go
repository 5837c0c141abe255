package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var readOnlyMount = &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}

// mount gives each rule a mount, in a namespace that this process has to itself.
func mount(rules []rule) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	// The copies are all taken first, while each path still has the rights that the machine gives it.
	rules = withParents(rules)
	copies := make([]int, len(rules))
	for i, r := range rules[1:] {
		if copies[i+1], err = r.detached(); err != nil {
			return fmt.Errorf("prepare %s: %w", r.path, err)
		}
	}
	if rules[0].right != write {
		if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnlyMount); err != nil {
			return fmt.Errorf("make the root read-only: %w", err)
		}
	}
	for i, r := range rules[1:] {
		if err := unix.MoveMount(copies[i+1], "", unix.AT_FDCWD, r.path, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return fmt.Errorf("mount %s: %w", r.path, err)
		}
	}
	return os.Chdir(dir) // or it would stay on the mount below
}

// withParents adds a rule for each writable folder above a protected path. As a mount, it cannot be renamed to move that away.
func withParents(rules []rule) []rule {
	all := slices.Clone(rules)
	for _, r := range rules {
		for dir := filepath.Dir(r.path); r.right != write && dir != "/" && rightAt(rules, dir) == write; dir = filepath.Dir(dir) {
			all = append(all, rule{dir, write})
		}
	}
	slices.SortFunc(all, func(a, b rule) int { return strings.Compare(a.path, b.path) })
	return slices.Compact(all)
}

// detached returns the mount for a rule, not yet in its place.
func (r rule) detached() (int, error) {
	source := r.path
	if r.right == none {
		if info, err := os.Stat(r.path); err == nil && info.IsDir() {
			return emptyFolder()
		}
		source = os.DevNull
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err == nil && r.right != write {
		err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, readOnlyMount)
	}
	return fd, err
}

func emptyFolder() (int, error) {
	fs, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err == nil {
		err = unix.FsconfigCreate(fs)
	}
	if err != nil {
		return 0, err
	}
	return unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_RDONLY)
}
