package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
)

// ErrNotRepository means that a directory lies in no git checkout.
var ErrNotRepository = errors.New("not a git repository")

// ErrForeign means that git refuses a checkout because of its owner.
var ErrForeign = errors.New("belongs to another user")

// Place says where the parts of a checkout are.
type Place struct {
	// Root is the top of the checkout.
	Root string `json:"root"`
	// GitDir holds the checkout's HEAD and index.
	GitDir string `json:"gitDir"`
	// CommonDir holds objects and refs. It differs from GitDir in a linked worktree.
	CommonDir    string `json:"commonDir"`
	ObjectFormat string `json:"objectFormat"`
}

// ObjectDir returns the repository's object directory.
func (p Place) ObjectDir() string { return filepath.Join(p.CommonDir, "objects") }

// Repo is a git checkout. It is safe for concurrent use.
type Repo struct {
	Place
	// Prefix is the name, below Root, of the folder that was opened, or ".". Comparing the two paths
	// would not tell it: on a file system that ignores case, they may be spelled differently.
	Prefix string
	// Git is tied to the checkout.
	Git Git
}

// Open finds the checkout that contains dir. Git is looked up on the PATH of env. As git does, it refuses
// another user's checkout unless safe.directory names it, because its settings can run programs.
func Open(ctx context.Context, dir string, env []string) (*Repo, error) {
	g, err := New(dir, env)
	if err != nil {
		return nil, err
	}
	finder := g.WithEnv(configVariables(env)...)
	finder.config = slices.DeleteFunc(slices.Clone(g.config), func(pair string) bool { return pair == anyOwner })
	repo, err := finder.find(ctx, dir, g)
	if Complains(err, "safe.directory") {
		top := NearestTop(g.dir)
		return nil, fmt.Errorf("%s %w, and its git settings could run programs as you; clone it, or if you trust that user, "+
			"run: git config --global --add safe.directory '%s'", top, ErrForeign, strings.ReplaceAll(top, "'", `'\''`))
	}
	return repo, err
}

// configVariables returns those through which a container often sets safe.directory.
func configVariables(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return !strings.HasPrefix(pair, "GIT_CONFIG_") })
}

// Offline keeps git from fetching what a partial clone lacks, since the repository's settings say which program does that.
func (g Git) Offline() Git { return g.WithEnv("GIT_ALLOW_PROTOCOL=") }

// OpenAssigned is [Open] for a checkout that an orchestrator has prepared, whoever owns it.
func OpenAssigned(ctx context.Context, dir string, env []string) (*Repo, error) {
	g, err := New(dir, env)
	if err != nil {
		return nil, err
	}
	return g.find(ctx, dir, g)
}

// find asks g where the checkout is, and ties use to it.
func (g Git) find(ctx context.Context, dir string, use Git) (*Repo, error) {
	if NearestTop(g.dir) == "" {
		return nil, fmt.Errorf("%s: %w", dir, ErrNotRepository)
	}
	out, err := g.Text(ctx, "rev-parse", "--is-inside-work-tree", "--show-prefix", "--show-object-format",
		"--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
	if Complains(err, "not a git repository (or any") || Complains(err, "must be run in a work tree") || strings.HasPrefix(out, "false") {
		return nil, fmt.Errorf("%s: %w", dir, ErrNotRepository)
	}
	if err != nil {
		return nil, err
	}
	lines := strings.Split(out, "\n")
	if len(lines) != 6 {
		return nil, fmt.Errorf("cannot open %q: git must be 2.34 or later, and the path must hold no line break", dir)
	}
	r := Place{
		ObjectFormat: lines[2], Root: filepath.Clean(lines[3]), GitDir: filepath.Clean(lines[4]), CommonDir: filepath.Clean(lines[5]),
	}.Open(use)
	r.Prefix = filepath.ToSlash(filepath.Clean(lines[1]))
	return r, nil
}

// Open returns the checkout at a known place.
func (p Place) Open(g Git) *Repo {
	return &Repo{Place: p, Prefix: ".", Git: g.WithGitDir(p.GitDir).WithWorkTree(p.Root)}
}

// NearestTop returns the closest folder from dir upwards that has a .git, or "". It does not ask git.
// Like git it passes over a folder without a HEAD, such as the empty one that Codex's sandbox can leave in /tmp.
func NearestTop(dir string) string {
	switch dotGit, parent := filepath.Join(dir, ".git"), filepath.Dir(dir); {
	case files.Exists(dotGit) && (!files.IsDir(dotGit) || files.Exists(filepath.Join(dotGit, "HEAD"))):
		return dir
	case parent == dir:
		return ""
	default:
		return NearestTop(parent)
	}
}

// OpenOwner returns the checkout that dir is part of, or nil for a plain
// folder. A folder that the repository around it ignores is a plain one.
func OpenOwner(ctx context.Context, dir string, env []string) (*Repo, error) {
	repo, err := Open(ctx, dir, env)
	if errors.Is(err, ErrNotRepository) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return repo.UnlessIgnored(ctx)
}

// UnlessIgnored returns nil if the checkout ignores the folder that was opened, or is nil itself.
func (r *Repo) UnlessIgnored(ctx context.Context) (*Repo, error) {
	if r == nil || r.Prefix == "." {
		return r, nil
	}
	ignored, err := r.Git.Offline().Lookup(ctx, "check-ignore", "--", "./"+r.Prefix)
	if err != nil || ignored != "" {
		return nil, err
	}
	return r, nil
}

// PrepareSeal creates the folder that [Place.Sealed] needs.
func (p Place) PrepareSeal(seal string) error {
	var settings Settings
	if files.IsDir(filepath.Join(p.CommonDir, "reftable")) {
		settings = Settings{{Key: "extensions.refstorage", Value: "reftable"}}
	}
	return LayOut(seal, p.ObjectFormat, settings)
}

// Sealed returns the checkout with a git that reads its HEAD, refs, index and objects, but no
// settings at all, since an agent may have written them. Git takes settings, hooks and attributes
// from GIT_COMMON_DIR, which here is the seal, while it finds refs by way of GIT_DIR alone.
func (p Place) Sealed(g Git, seal string) *Repo {
	r := p.Open(g)
	r.Git = r.Git.Unconfigured().WithObjects(p.ObjectDir()).
		WithEnv("GIT_COMMON_DIR="+seal, "GIT_SHALLOW_FILE="+filepath.Join(p.CommonDir, "shallow"))
	return r
}

// LinkedGitDir returns the git directory that the .git file in dir names, or "" if there is no such file.
func LinkedGitDir(dir string) string {
	dotGit := filepath.Join(dir, ".git")
	if info, err := os.Lstat(dotGit); err != nil || !info.Mode().IsRegular() || info.Size() > 8<<10 {
		return ""
	}
	content, _ := os.ReadFile(dotGit) // without it there is no prefix
	gitDir, ok := strings.CutPrefix(strings.TrimSpace(string(content)), "gitdir: ")
	if !ok {
		return ""
	}
	if !filepath.IsAbs(gitDir) {
		gitDir = filepath.Join(dir, gitDir)
	}
	return filepath.Clean(gitDir)
}

// Worktrees returns the linked worktrees that the repository has registered. The folder of one
// may be gone, and its Root is empty if git was killed while it made it.
func (p Place) Worktrees() []Place {
	registry := filepath.Join(p.CommonDir, "worktrees")
	entries, _ := os.ReadDir(registry) // absent until the first worktree
	var all []Place
	for _, entry := range entries {
		linked := Place{GitDir: filepath.Join(registry, entry.Name()), CommonDir: p.CommonDir, ObjectFormat: p.ObjectFormat}
		if content, _ := os.ReadFile(filepath.Join(linked.GitDir, "gitdir")); len(content) > 0 {
			if linked.Root = filepath.Dir(strings.TrimSuffix(string(content), "\n")); !filepath.IsAbs(linked.Root) {
				linked.Root = filepath.Join(linked.GitDir, linked.Root)
			}
		}
		all = append(all, linked)
	}
	return all
}

// Head returns the id of the current commit, or "" before the first one.
func (r *Repo) Head(ctx context.Context) (string, error) {
	return r.Git.Lookup(ctx, "rev-parse", "--quiet", "--verify", "HEAD")
}

// Resolve returns the full id of the commit that revision names, or "" if there is none.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	if CheckRevisions(revision) != nil {
		return "", nil
	}
	return r.Git.Lookup(ctx, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
}

// HasCommit reports whether revision names a commit that the repository holds.
func (r *Repo) HasCommit(ctx context.Context, revision string) (bool, error) {
	id, err := r.Resolve(ctx, revision)
	return id != "", err
}

// Branch returns the name of the current branch, or "" when HEAD is detached.
func (r *Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.Git.Lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, Heads), err
}

// Origin returns the URL of the origin remote, or "" if there is none. It may hold a password.
func (g Git) Origin(ctx context.Context) (string, error) {
	url, err := g.Text(ctx, "remote", "get-url", "origin")
	if Complains(err, "No such remote") {
		return "", nil
	}
	return url, err
}

// CommitsAfter returns the ids of the commits of HEAD that base lacks, oldest
// first. An empty base stands for no commit at all.
func (r *Repo) CommitsAfter(ctx context.Context, base string) ([]string, error) {
	args := []string{"rev-list", "--reverse", "--date-order", "--ignore-missing", "HEAD", "--"}
	if base != "" {
		if err := CheckRevisions(base); err != nil {
			return nil, err
		}
		args = []string{"rev-list", "--reverse", "--date-order", base + "..HEAD", "--"}
	}
	out, err := r.Git.Text(ctx, args...)
	return strings.Fields(out), err
}

// Messages returns the message of each commit, in UTF-8, by its full id.
func (r *Repo) Messages(ctx context.Context, ids []string) (map[string]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := r.Git.Ask(ctx, strings.Join(ids, "\n")+"\n",
		"log", "-z", "--stdin", "--no-walk", "--no-show-signature", "--encoding=UTF-8", "--format=%H %B")
	if err != nil {
		return nil, err
	}
	messages := make(map[string]string, len(ids))
	for _, record := range split(out, "\x00") {
		id, message, _ := strings.Cut(record, " ")
		messages[id] = message
	}
	return messages, nil
}
