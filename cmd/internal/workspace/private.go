package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// builder fills a workspace from its source.
type builder struct {
	w   *Workspace
	git git.Git // tied to no repository
	env []string

	repositories []*private // those that it has made
	links        []string   // the symbolic links that it has met
}

// private is a repository of the workspace: the top one, or that of a submodule.
type private struct {
	// Its git writes new objects among the borrowed ones, where the store has them too.
	*git.Repo
	*builder
	from     *git.Repo // the user's; nil for a plain folder
	name     string    // below the top, or "."
	settings git.Settings
	refs     git.Listing
}

// newPrivate makes an empty repository that is set up like the user's, and has all of its objects.
// It has listed the user's refs, and leaves it to [private.setRefs] to write them.
func (b *builder) newPrivate(ctx context.Context, from *git.Repo, name string) (*private, error) {
	root, borrowed := filepath.Join(b.w.Root, name), checkpoint.BorrowedObjects(b.w.Store)
	place := git.Place{Root: root, GitDir: filepath.Join(root, ".git"), CommonDir: filepath.Join(root, ".git"), ObjectFormat: "sha1"}
	if from != nil {
		place.ObjectFormat = from.ObjectFormat
	}
	p := &private{Repo: place.Open(b.git), builder: b, from: from, name: name, refs: git.Listing{Refs: git.Refs{}}}
	p.Git = p.Git.WithObjects(borrowed).Unattended()
	b.repositories = append(b.repositories, p)
	if err := errors.Join(os.MkdirAll(root, 0o777), os.MkdirAll(borrowed, 0o777)); err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.Go(func() error { return p.configure(ctx) })
	group.Go(func() (err error) {
		if from == nil {
			return nil
		}
		if p.refs, err = from.Git.ListRefs(ctx); err != nil {
			return err
		}
		maps.DeleteFunc(p.refs.Refs, func(ref, _ string) bool { return staysBehind(ref) })
		return git.LinkObjects(ctx, from.ObjectDir(), borrowed)
	})
	return p, group.Wait()
}

// staysBehind holds for the stash, which an agent would pop as its own, and for refs that belong to one checkout or one run.
func staysBehind(ref string) bool {
	return files.Below(ref, []string{git.Stash, "refs/contractor", "refs/bisect", "refs/worktree", "refs/rewritten"})
}

func (p *private) configure(ctx context.Context) (err error) {
	err = p.git.Unconfigured().WithEnv("GIT_DEFAULT_REF_FORMAT=files").
		Run(ctx, "init", "--quiet", "--template=", "--object-format="+p.ObjectFormat, "--", p.Root)
	if err != nil {
		return err
	}
	reader := p.git.WithGitDir(os.DevNull)
	if p.from != nil {
		reader, err = p.from.Git, p.from.CopyExtras(p.GitDir)
	}
	if err == nil {
		p.settings, err = reader.Settings(ctx)
	}
	if err != nil {
		return err
	}
	hooks, err := p.adoptHooks()
	if err != nil {
		return err
	}
	// Git init has found out how this file system treats names, which may differ from the user's.
	own := p.settings.Where(func(s git.Setting) bool {
		return s.Own && !slices.Contains([]string{"core.ignorecase", "core.precomposeunicode", "core.hookspath"}, s.Key)
	})
	if hooks != "" {
		own = append(own, git.Setting{Key: "core.hookspath", Value: hooks})
	}
	// Only its reflog tells a tag that was fetched from one that the agent has made.
	own = append(own, git.Setting{Key: "core.logallrefupdates", Value: "always"})
	own = p.withoutBarePush(own)
	if p.isGuarded() {
		own = p.guardPushes(own)
	}
	return errors.Join(
		appendTo(filepath.Join(p.GitDir, "config"), own.String()),
		appendTo(filepath.Join(p.GitDir, "info", "exclude"), p.ownRules()),
		os.MkdirAll(filepath.Join(p.GitDir, "hooks"), 0o777),
		git.Borrow(p.ObjectDir(), checkpoint.BorrowedObjects(p.w.Store)),
	)
}

func (p *private) isSnapshot() bool { return p.name == "." && p.w.Isolation == Snapshot }

// adoptHooks returns the value for core.hooksPath. Hooks that the user keeps outside the project
// are copied, or the agent would install its own among them.
func (p *private) adoptHooks() (string, error) {
	setting := p.settings.Get("core.hookspath")
	if setting == "" || setting == os.DevNull || !filepath.IsAbs(setting) && filepath.IsLocal(setting) && setting[0] != '~' {
		return setting, nil
	}
	source := filepath.Join(p.w.Source, p.name)
	dir := files.Absolute(setting, source, proc.Getenv(p.env, "HOME"))
	own := filepath.Join(p.GitDir, "hooks")
	if err := files.RemoveTree(own); err != nil {
		return "", err
	}
	return own, git.Place{Root: source}.CopyExtra(dir, own)
}

// ownRules keep what is included, and the host's files, from the agent's git add whatever it does to .gitignore.
func (p *private) ownRules() string {
	return "\n" + files.StateDir + "/\n" + rulesFor(p.included())
}

// rulesFor returns the ignore rules that match exactly those of names that lie in the repository.
func rulesFor(names []string) string {
	var rules strings.Builder
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `)
	for _, name := range names {
		if filepath.IsLocal(name) {
			rules.WriteString("/" + escape.Replace(name) + "\n")
		}
	}
	return rules.String()
}

// included returns the included paths that lie in this repository, relative to its top.
func (p *private) included() (names []string) {
	for _, included := range p.w.Included {
		if name, inside := files.Within(p.name, included); inside {
			names = append(names, name)
		}
	}
	return names
}

func appendTo(path, text string) error {
	before, _ := os.ReadFile(path) // it may be new
	return errors.Join(files.Remove(path), files.Write(path, string(before)+text))
}

// setRefs writes the refs, and puts HEAD on their current branch, or without one at a commit.
func (p *private) setRefs(commit string) error {
	failures := []error{files.Write(filepath.Join(p.GitDir, "packed-refs"), p.refs.Refs.Packed())}
	for name, target := range p.refs.Symbolic {
		failures = append(failures, files.Write(filepath.Join(p.GitDir, name), "ref: "+target+"\n"))
	}
	if p.refs.Current != "" || commit == "" {
		commit = "ref: " + cmp.Or(p.refs.Current, p.w.branch())
	}
	return errors.Join(append(failures, files.Write(filepath.Join(p.GitDir, "HEAD"), commit+"\n"))...)
}

// branch returns the full name of the branch that the agent starts on. It is not the user's own, so that
// one stays where it is, for git diff main, and a bare git push has nowhere to go.
func (w Workspace) branch() string { return git.Heads + "contractor-" + w.Name }
