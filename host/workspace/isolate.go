package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	maxLeftOut = 50
	// ownerFile, in a workspace's git directory, holds its name and root. Nothing is removed without it.
	ownerFile = "contractor-workspace"
	// cleanUpLimit bounds the steps that go on after a cancellation, so that nothing is left behind.
	cleanUpLimit = 30 * time.Second
)

// Workspace describes where a run works. It survives JSON, and its methods work in any process.
type Workspace struct {
	Plan
	// Root is the top of the workspace; without isolation, that is Source.
	Root string `json:"root"`
	// Dir is where the agent starts: the counterpart of the configured Dir.
	Dir string `json:"dir"`
	// GitDir is the git directory that was made for the workspace, if any.
	GitDir   string `json:"gitDir,omitempty"`
	StateDir string `json:"stateDir"`
	Name     string `json:"name"`
	// Base is the first checkpoint: the user's files as the run found them.
	Base Checkpoint `json:"base"`
	// LeftOut lists up to 50 things that the workspace lacks; MoreLeftOut counts the rest.
	LeftOut     []Omission `json:"leftOut,omitempty"`
	MoreLeftOut int        `json:"moreLeftOut,omitempty"`
}

// Omission is a file or folder of the user's that a workspace does not reproduce.
type Omission struct {
	// Path is relative to Source.
	Path string `json:"path"`
	// Reason is a phrase for people, such as "ignored".
	Reason string `json:"reason"`
}

const (
	reasonIgnored     = "ignored"
	reasonUncommitted = "not committed"
	reasonSubmodule   = "submodule that is not checked out"
	reasonHistory     = "history of a nested repository"
	reasonSpecial     = "socket, pipe or device"
	reasonUnreadable  = "not readable"
	reasonLink        = "link that leads out of the workspace"
)

// Isolate makes a workspace and takes its first checkpoint. If it fails, it leaves no workspace, registration or ref.
func Isolate(ctx context.Context, cfg IsolateConfig) (Workspace, error) {
	src, err := inspect(ctx, cfg)
	if err != nil {
		return Workspace{}, err
	}
	if cfg.Name == "" || cfg.StateDir == "" || cfg.Root == "" && src.Isolation != None {
		return Workspace{}, errors.New("a workspace needs a root, a state directory and a name")
	}
	b := &builder{src: src, w: Workspace{Plan: src.Plan, Root: src.Source, Name: cfg.Name}}
	if b.w.StateDir, err = filepath.Abs(cfg.StateDir); err != nil {
		return Workspace{}, err
	}
	if src.Isolation != None {
		if b.w.Root, err = createRoot(cfg.Root); err != nil {
			return Workspace{}, fmt.Errorf("create the workspace: %w", err)
		}
	}
	if err := b.build(ctx); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpLimit)
		defer cancel()
		err = errors.Join(err, b.w.discard(ctx, src.repo))
		return Workspace{}, fmt.Errorf("isolate %s (%s): %w", src.Source, src.Isolation, err)
	}
	return b.w, nil
}

// Track returns the tracker of the workspace's checkpoints.
func (w Workspace) Track(ctx context.Context, env []string) (*Tracker, error) {
	if err := w.checkIntact(); err != nil {
		return nil, err
	}
	return Track(ctx, TrackConfig{Dir: w.Root, StateDir: w.StateDir, Name: w.Name, Env: env})
}

// checkIntact finds a .git that an agent has removed or made anew. Git would then
// use some other repository, which has none of the checkpoints.
func (w Workspace) checkIntact() error {
	dotGit := filepath.Join(w.Root, ".git")
	info, err := os.Stat(dotGit)
	switch {
	case !exists(w.Root):
		return fmt.Errorf("the workspace %s is gone", w.Root)
	case w.Isolation == Worktree && (err != nil || info.IsDir()):
		return fmt.Errorf("%s was removed or replaced: make it a file with the line \"gitdir: %s\", and try again", dotGit, w.GitDir)
	case w.Isolation == Snapshot && !exists(filepath.Join(dotGit, ownerFile)):
		return fmt.Errorf("%s was removed or replaced, and the checkpoints with it: copy what you need from the workspace by hand", dotGit)
	}
	return nil
}

func createRoot(root string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(root)), 0o700); err != nil {
		return "", err
	}
	if err := os.Mkdir(root, 0o700); err != nil {
		return "", err
	}
	return realDir(root)
}

// builder fills a workspace from its source.
type builder struct {
	src *source
	w   Workspace
	// baseTree is set if the tree of the first checkpoint is known without reading the files.
	baseTree string
}

func (b *builder) build(ctx context.Context) error {
	below, _ := within(b.src.Source, b.src.git.dir)
	b.w.Dir = filepath.Join(b.w.Root, below)
	if b.w.Isolation != None {
		if err := b.populate(ctx); err != nil {
			return err
		}
	}
	tracker, err := b.w.Track(ctx, b.src.env)
	if err != nil {
		return err
	}
	if b.baseTree == "" {
		b.w.Base, err = tracker.Checkpoint(ctx, "Base")
		return err
	}
	b.w.Base, err = tracker.record(ctx, "Base",
		func(context.Context) error { return nil },
		func(context.Context) (string, error) { return b.baseTree, nil })
	return err
}

func (b *builder) populate(ctx context.Context) error {
	fill := b.snapshot
	if b.w.Isolation == Worktree {
		fill = b.worktree
	}
	if err := fill(ctx); err != nil {
		return err
	}
	for _, name := range b.w.Included {
		if err := b.copyIncluded(ctx, name); err != nil {
			return err
		}
	}
	return errors.Join(
		os.MkdirAll(b.w.Dir, 0o777), // git does not check out an empty folder
		os.WriteFile(filepath.Join(b.w.GitDir, includesFile), []byte(strings.Join(b.w.Included, "\x00")), 0o666),
		os.WriteFile(filepath.Join(b.w.GitDir, ownerFile), []byte(b.w.owner()), 0o666),
	)
}

func (w Workspace) owner() string { return w.Name + "\n" + w.Root + "\n" }

func (b *builder) leaveOut(reason string, names ...string) {
	for _, name := range names {
		if len(b.w.LeftOut) == maxLeftOut {
			b.w.MoreLeftOut++
		} else {
			b.w.LeftOut = append(b.w.LeftOut, Omission{name, reason})
		}
	}
}

// checkLink notes a symbolic link that dangles in the workspace, or through which an agent could write outside it.
func (b *builder) checkLink(name string) {
	target, err := os.Readlink(filepath.Join(b.src.Source, name))
	if err == nil && (filepath.IsAbs(target) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target))) {
		b.leaveOut(reasonLink, name)
	}
}
