package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// Isolation says where a run works.
type Isolation string

const (
	// Auto picks Worktree for a clean repository, and otherwise Snapshot.
	Auto Isolation = "auto"
	// Worktree is a linked git worktree of HEAD, detached.
	Worktree Isolation = "worktree"
	// Snapshot is a copy of the folder in a repository of its own, with a baseline commit.
	Snapshot Isolation = "snapshot"
	// None works in the user's folder itself.
	None Isolation = "none"
)

// ChoiceError means that the isolation or an included path does not suit the folder.
type ChoiceError struct{ error }

// resolve checks a mode's name. The empty name means Auto.
func (mode Isolation) resolve() (Isolation, error) {
	switch mode {
	case "":
		return Auto, nil
	case Auto, Worktree, Snapshot, None:
		return mode, nil
	}
	return "", ChoiceError{fmt.Errorf("unknown isolation %q: use auto, worktree, snapshot or none", mode)}
}

// IsolateConfig describes the workspace that a run needs.
type IsolateConfig struct {
	// Dir is the user's folder. Inside a checkout, the whole checkout is isolated.
	Dir       string
	Isolation Isolation
	// Include names paths, absolute or relative to Dir, that are copied in
	// although git does not track them. They stay out of checkpoints and patches.
	Include []string
	// Root is where to make the workspace. It must not exist yet.
	Root string
	// StateDir and Name are those of [TrackConfig]. Whoever else tracks the workspace
	// uses this Name, or one below it such as Name + "/1".
	StateDir string
	Name     string
	// Env is the environment from which git's is made.
	Env []string
}

// Plan says how a folder is isolated.
type Plan struct {
	// Isolation is never Auto.
	Isolation Isolation `json:"isolation"`
	// Reason describes the folder, as in "a clean repository".
	Reason string `json:"reason"`
	// Source is the top of the user's checkout, or the plain folder. Patches apply there.
	Source string `json:"source"`
	// Repository reports whether Source is a git checkout.
	Repository bool `json:"repository"`
	// SourceHead is the commit that Source was at, if any.
	SourceHead string `json:"sourceHead,omitempty"`
	// Included holds the paths of Include, relative to Source.
	Included []string `json:"included,omitempty"`
}

// Choose returns the plan that Isolate would follow, and changes nothing.
// It does not read Root, StateDir or Name.
func Choose(ctx context.Context, cfg IsolateConfig) (Plan, error) {
	src, err := inspect(ctx, cfg)
	if err != nil {
		return Plan{}, err
	}
	return src.Plan, nil
}

// source is the user's folder, as it was found.
type source struct {
	Plan
	status
	repo *Repo // nil for a plain folder
	git  git   // runs in the configured Dir, tied to no repository
	env  []string
}

func inspect(ctx context.Context, cfg IsolateConfig) (*source, error) {
	mode, err := cfg.Isolation.resolve()
	if err != nil {
		return nil, err
	}
	src := &source{env: cfg.Env}
	if src.git, err = newGit(cfg.Dir, cfg.Env); err != nil {
		return nil, err
	}
	if src.repo, err = openOwner(ctx, cfg.Dir, cfg.Env); err != nil {
		return nil, err
	}
	src.Source = src.git.dir
	if src.Repository = src.repo != nil; src.Repository {
		src.Source = src.repo.Root
	}
	for _, include := range cfg.Include {
		if err := src.include(ctx, include); err != nil {
			return nil, ChoiceError{fmt.Errorf("cannot include %q: %w", include, err)}
		}
	}
	if src.Repository {
		if src.SourceHead, err = src.repo.Head(ctx); err != nil {
			return nil, err
		}
		if src.status, err = src.repo.git.status(ctx, src.Included); err != nil {
			return nil, err
		}
	}
	return src, src.decide(mode)
}

func (src *source) decide(mode Isolation) error {
	src.Isolation = Snapshot
	switch {
	case !src.Repository:
		src.Reason = "a plain folder"
	case src.SourceHead == "":
		src.Reason = "a repository without a commit"
	case len(src.uncommitted) > 0:
		src.Reason = "a repository with uncommitted changes"
	default:
		src.Isolation, src.Reason = Worktree, "a clean repository"
	}
	if mode == Worktree && src.SourceHead == "" {
		return ChoiceError{fmt.Errorf("a worktree needs a commit, but %s is %s: use snapshot isolation", src.Source, src.Reason)}
	}
	if mode != Auto {
		src.Isolation = mode
	}
	return nil
}

func (src *source) include(ctx context.Context, file string) error {
	if !filepath.IsAbs(file) {
		file = filepath.Join(src.git.dir, file)
	}
	file = filepath.Clean(file)
	if _, err := os.Lstat(file); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s does not exist: create it, or leave it out", file)
	} else if err != nil {
		return err
	}
	parent, err := realDir(filepath.Dir(file))
	if err != nil {
		return err
	}
	name, ok := within(src.Source, filepath.Join(parent, filepath.Base(file)))
	if !ok || name == "." || inGitDir(name) || exclusions(nil).covers(name+"/") {
		return fmt.Errorf("name a file or folder inside %s, outside .git and %s", src.Source, stateDirName)
	}
	if src.Repository {
		tracked, err := src.repo.git.indexEntries(ctx, ":(literal)"+name)
		if err != nil {
			return err
		}
		if len(tracked) > 0 {
			return fmt.Errorf("git tracks %q, so changes to it belong in the patch: name only ignored paths", tracked[0].path)
		}
	}
	if !below(name, src.Included) {
		src.Included = slices.DeleteFunc(src.Included, func(other string) bool { return below(other, []string{name}) })
		src.Included = append(src.Included, name)
	}
	return nil
}
