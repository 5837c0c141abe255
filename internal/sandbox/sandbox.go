// Package sandbox has the kernel confine a command: a [Policy] goes in, and a confined process comes out.
//
// On Linux the command starts as this executable, which builds a mount namespace, adds one Landlock
// ruleset, gives up what would undo either, and then becomes the command. Either of the two will do
// alone, and [Probe] finds out which the machine allows. On macOS it starts under sandbox-exec.
//
// The package knows no agent and no tool. Whoever fills a policy names their paths.
package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Policy says what a command and all its descendants may reach. Of the paths that hold a file, the
// longest decides, and of two equal ones the stricter. What none holds can be read but not written.
// A relative path is passed over.
type Policy struct {
	Means Means

	Writable []string
	ReadOnly []string
	// Guarded paths are read-only where there are mounts. Landlock alone could
	// guard them only by forbidding new files beside them, so it leaves them writable.
	Guarded []string
	Hidden  []string
	// Create lists writable folders to make first, since the command could not.
	Create []string

	// Gate is the socket of a proxy. If it is set, the command has no network but a loopback of its
	// own, on which the proxy listens at each of Ports.
	Gate  string
	Ports []int
}

// Means are what a machine has been seen to enforce.
type Means struct {
	Mounts   bool // Linux's mount namespaces
	Network  bool // and its network namespaces
	Landlock int  // the version of its interface, or 0 if that is too old to stop truncation
	Seatbelt bool // macOS's sandbox-exec
}

// Any reports whether anything can be enforced.
func (m Means) Any() bool { return m.Mounts || m.Landlock > 0 || m.Seatbelt }

// String names the means for people.
func (m Means) String() string {
	switch {
	case m.Mounts && m.Landlock > 0:
		return "Landlock and mounts"
	case m.Mounts:
		return "mounts"
	case m.Landlock > 0:
		return "Landlock alone"
	case m.Seatbelt:
		return "sandbox-exec"
	}
	return "nothing"
}

// Allowing returns the policy with further writable paths. Nil, which confines nothing, stays nil.
func (p *Policy) Allowing(paths ...string) *Policy {
	if p == nil {
		return nil
	}
	wider := *p
	wider.Writable = slices.Concat(p.Writable, paths)
	return &wider
}

// Nesting returns the policy for a program that builds a sandbox of its own, which neither Landlock
// nor sandbox-exec would let it do. It is nil if nothing is left.
func (p *Policy) Nesting() *Policy {
	if p == nil || !p.Means.Mounts {
		return nil
	}
	nesting := p.Allowing("/proc") // for the maps of a user namespace
	nesting.Means.Landlock = 0
	return nesting
}

func (p *Policy) createFolders() {
	for _, dir := range p.Create {
		if filepath.IsAbs(dir) {
			_ = os.MkdirAll(dir, 0o700) // the command could not have made it either
		}
	}
}

// A right is what a rule allows. The greater is the stricter.
type right int

const (
	write right = iota
	read
	none
)

// A rule gives the right for a path that exists, and has no links in it.
type rule struct {
	path  string
	right right
}

// rules returns the policy's paths, each once and after those that hold it. The first is the root.
func (p *Policy) rules() []rule {
	readOnly := p.ReadOnly
	if p.Means.Mounts || p.Means.Seatbelt {
		readOnly = slices.Concat(readOnly, p.Guarded)
	}
	var all []rule
	for r, paths := range map[right][]string{write: p.Writable, read: readOnly, none: p.Hidden} {
		for _, path := range paths {
			if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
				all = append(all, rule{resolved, r})
			}
		}
	}
	slices.SortFunc(all, func(a, b rule) int { return cmp.Or(strings.Compare(a.path, b.path), int(b.right-a.right)) })
	all = slices.CompactFunc(all, func(a, b rule) bool { return a.path == b.path })
	if len(all) == 0 || all[0].path != "/" {
		all = slices.Insert(all, 0, rule{"/", read})
	}
	// A rule that changes nothing would only cost a mount, and nothing is to show inside what is hidden.
	kept := all[:1]
	for _, r := range all[1:] {
		if around := rightAt(kept, r.path); around != r.right && around != none {
			kept = append(kept, r)
		}
	}
	return kept
}

// rightAt returns what rules allow at a path.
func rightAt(rules []rule, path string) right {
	for _, r := range slices.Backward(rules) {
		if r.path == path || Below(r.path, path) {
			return r.right
		}
	}
	return read
}

// Below reports whether a clean, absolute path lies inside a folder.
func Below(dir, path string) bool {
	return path != dir && strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
