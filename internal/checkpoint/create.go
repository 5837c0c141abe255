package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// userAttributesFile is the store's copy of core.attributesFile.
const userAttributesFile = "info/user-attributes"

// Config describes a store to create.
type Config struct {
	// Dir is where the store goes. It may hold [BorrowedObjects] already.
	Dir  string
	Kind Kind
	// Repo is the checkout to watch, all of it. If it is nil, Folder is a plain folder, and stays
	// one even after an agent has run git init there.
	Repo   *git.Repo
	Folder string
	// Exclude names files and folders, below the top, that enter no checkpoint.
	Exclude []string
	// Links are those to turn, by their names below the top.
	Links map[string]Link
	// Skip is a folder of the caller's own that enters none either, should it lie there.
	Skip string
	// AllFilters stores every file that has a clean filter in its filtered form, as checkpoints
	// need that leave the machine. Otherwise only Git LFS's files are: they are large, and other filters may lose content.
	AllFilters bool
	// Objects names further object directories whose content the store is to have.
	Objects []string
	// Earlier is set if the run has begun before the store did.
	Earlier *Earlier
	// Env is the environment from which git's is made.
	Env []string
}

// Earlier is what a store cannot learn from the folder, once an agent has worked there.
type Earlier struct {
	Base  Checkpoint
	Start git.Listing // the refs at the start
	Keep  git.Refs    // refs for the store to hold
}

// Create makes a store, before any agent runs. Its first checkpoint becomes the base.
func Create(ctx context.Context, cfg Config) (*Store, error) {
	s, err := create(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("create the checkpoints in %s: %w", cfg.Dir, err)
	}
	return s, nil
}

func create(ctx context.Context, cfg Config) (*Store, error) {
	if err := os.MkdirAll(filepath.Join(cfg.Dir, git.Heads), 0o700); err != nil {
		return nil, err
	}
	g, err := git.New(cfg.Dir, cfg.Env)
	if err != nil {
		return nil, err
	}
	a := about{Kind: cfg.Kind, Links: cfg.Links}
	if cfg.Repo != nil {
		a.Root, a.Repo, a.Busy = cfg.Repo.Root, &cfg.Repo.Place, underWay(cfg.Repo.GitDir)
		if info, err := os.Stat(reflogOf(cfg.Repo.GitDir)); err == nil && cfg.Kind == Shared {
			a.Reflog = info.Size()
		}
	} else if a.Root, err = files.RealDir(cfg.Folder); err != nil {
		return nil, err
	}
	s := newStore(a, g, g.Dir())
	err = s.locked(ctx, func() error {
		c := creation{Store: s, cfg: cfg, foreign: newForeign()}
		return c.run(ctx)
	})
	return s, err
}

// creation is a store that is not whole yet.
type creation struct {
	*Store
	cfg      Config
	settings git.Settings
	foreign  *foreign
}

func (c *creation) run(ctx context.Context) error {
	for _, name := range []string{aboutFile, progressFile, "index", "shallow", "info/exclude"} { // of an earlier try
		if err := files.Remove(c.path(name)); err != nil {
			return err
		}
	}
	for _, name := range c.cfg.Exclude {
		c.foreign.set(name, never)
	}
	for _, dir := range []string{c.dir, cmp.Or(c.cfg.Skip, c.dir)} {
		dir, _ = files.RealDir(dir)
		if name, inside := files.Within(c.Root, dir); inside && name != "." {
			c.foreign.set(name, never)
		}
	}
	if err := c.gather(ctx); err != nil {
		return err
	}
	if c.cfg.Earlier != nil {
		if err := c.takeOver(ctx); err != nil {
			return err
		}
	}
	return cmp.Or(c.foreign.save(c.path(foreignFile)), files.WriteJSON(c.path(aboutFile), c.about))
}

// gather copies the settings, the refs and the index. The objects come last, so that they include all that those name.
func (c *creation) gather(ctx context.Context) error {
	if err := c.copyIndex(); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error {
		if err := c.noteRefs(ctx); err != nil {
			return err
		}
		return c.Borrow(ctx, c.cfg.Objects...)
	})
	err := c.freeze(ctx)
	if err == nil && c.cfg.Earlier == nil {
		err = c.seed(ctx)
	}
	return cmp.Or(err, group.Wait())
}

// Borrow links the objects of the folder's repository into the store, and those of further object directories.
func (s *Store) Borrow(ctx context.Context, more ...string) error {
	borrowed := BorrowedObjects(s.dir)
	if s.Repo != nil {
		more = append(slices.Clip(more), s.Repo.ObjectDir())
	}
	for _, dir := range more {
		if err := git.LinkObjects(ctx, dir, borrowed); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(borrowed, 0o777), git.Borrow(s.objects(), borrowed))
}

func (c *creation) noteRefs(ctx context.Context) (err error) {
	var start git.Listing
	switch {
	case c.Repo == nil || c.Kind == Lent:
		return nil
	case c.cfg.Earlier != nil:
		start = c.cfg.Earlier.Start
	default:
		if start, err = c.cfg.Repo.Git.ListRefs(ctx); err != nil {
			return err
		}
	}
	c.Branch = start.Current
	return files.WriteJSON(c.path(startRefsFile), start)
}

// freeze gives the store the settings that are in force now, of every scope, as its own.
func (c *creation) freeze(ctx context.Context) (err error) {
	format, g := "sha1", c.git.WithGitDir(os.DevNull)
	if repo := c.cfg.Repo; repo != nil {
		format, g = repo.ObjectFormat, repo.Git
		if err := errors.Join(repo.CopyExtras(c.dir), repo.PrepareSeal(c.path(sealDir))); err != nil {
			return err
		}
	}
	if c.settings, err = g.Settings(ctx); err != nil {
		return err
	}
	if c.Repo == nil && runtime.GOOS != "linux" { // git init would find that out
		c.settings = append(c.settings, git.Setting{Key: "core.ignorecase", Value: "true"})
	}
	c.Sparse = c.settings.Bool("core.sparsecheckout")
	c.Filters = slices.DeleteFunc(c.settings.Subsections("filter", "clean", "process"), func(driver string) bool {
		return c.Repo == nil || driver != "lfs" && !c.cfg.AllFilters
	})
	ownRules, _ := os.ReadFile(c.path("info/exclude")) // absent in many repositories
	return errors.Join(
		git.LayOut(c.dir, format, c.settings),
		git.LayOut(c.path(rawDir), format, c.settings.Where(func(s git.Setting) bool { return s.Key == "core.ignorecase" })),
		git.ConvertNothing(c.path(rawDir)),
		files.Write(c.path("info/exclude"), c.userFile("core.excludesfile", "ignore")+"\n"+string(ownRules)),
		files.Write(c.path(userAttributesFile), c.userFile("core.attributesfile", "attributes")),
	)
}

// userFile returns the content of the file that a setting names, or else of the one in git's usual place.
func (c *creation) userFile(key, usual string) string {
	home, configHome := proc.Getenv(c.cfg.Env, "HOME"), proc.Getenv(c.cfg.Env, "XDG_CONFIG_HOME")
	path := cmp.Or(c.settings.Get(key), filepath.Join(cmp.Or(configHome, "~/.config"), "git", usual))
	content, _ := os.ReadFile(files.Absolute(path, c.Root, home)) // git too goes on without it
	return strings.TrimPrefix(string(content), "\uFEFF")
}

// takeOver begins at the run's own base. Which of the ignored files an agent has written cannot be told, so none is work.
func (c *creation) takeOver(ctx context.Context) error {
	base := c.cfg.Earlier.Base
	err := errors.Join(
		files.Write(c.path("packed-refs"), c.cfg.Earlier.Keep.Packed()),
		c.raw.Run(ctx, "read-tree", base.Tree),
		c.save(Progress{Base: base, Last: base, Files: base.Tree}),
	)
	if err != nil || c.Check() != nil {
		return err
	}
	sc := &scan{Store: c.Store, foreign: c.foreign, disowns: true, first: true, derived: map[string]bool{}}
	return sc.survey(ctx)
}
