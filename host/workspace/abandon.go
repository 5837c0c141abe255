package workspace

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// Abandon removes what an [Isolate] with the same configuration had made when its process was
// killed. Such a workspace is not yet marked as anyone's, so the caller must know that Root is
// the one that it asked for, and that no agent has worked there.
func Abandon(ctx context.Context, cfg IsolateConfig) error {
	repo, err := openOwner(ctx, cfg.Dir, cfg.Env)
	if err != nil {
		return err
	}
	w := Workspace{Root: cfg.Root, StateDir: cfg.StateDir, Name: cfg.Name}
	if parent, err := realDir(filepath.Dir(cfg.Root)); err == nil && repo != nil {
		w.GitDir = repo.registrationOf(filepath.Join(parent, filepath.Base(cfg.Root)))
	}
	return w.discard(ctx, repo)
}

// registrationOf returns the git directory of the linked worktree at root, or "" if there is none.
func (r *Repo) registrationOf(root string) string {
	registry := filepath.Join(r.CommonDir, "worktrees")
	entries, _ := os.ReadDir(registry) // absent until the first worktree
	for _, entry := range entries {
		gitDir := filepath.Join(registry, entry.Name())
		content, _ := os.ReadFile(filepath.Join(gitDir, "gitdir"))
		if len(content) == 0 && entry.Name() == filepath.Base(root) {
			return gitDir // git was killed before it wrote the link, and prunes none that it left locked
		}
		link := strings.TrimSuffix(string(content), "\n")
		if !filepath.IsAbs(link) {
			link = filepath.Join(gitDir, link)
		}
		if filepath.Dir(link) == root {
			return gitDir
		}
	}
	return ""
}
