package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"example.com/runhost/internal/git"
)

// Publish copies the checkpoints so far into a lent checkout's repository, where its owner looks for
// them: as checkpoints, and what was undone as undone, among the [git.RunRefs] of name.
// It does nothing for any other kind of folder, whose repository never gets them.
func (s *Store) Publish(ctx context.Context, name string) error {
	p, err := s.Progress()
	if err != nil || s.Kind != Lent || s.repo == nil || p.Last.Commit == "" {
		return err
	}
	prefix := git.RunRefs(name)
	refs := git.Refs{prefix + "checkpoints": p.Last.Commit}
	if p.Undone != "" {
		refs[prefix+"undone"] = p.Undone
	}
	// The checkout may be gone by now, so git runs in the store.
	repo := *s.repo
	repo.Git = repo.Git.WithWorkTree(s.dir)
	there, err := repo.Git.IDs(ctx, append(refs.Names(), "HEAD")...)
	if err == nil {
		there, err = s.raw.Held(ctx, there)
	}
	if err == nil {
		err = repo.Receive(ctx, s.raw, git.Range(refs.IDs(), there), func() error {
			var commands []string
			for ref, id := range refs {
				_ = os.Remove(filepath.Join(repo.CommonDir, ref+".lock")) // only a host that was killed leaves one
				commands = append(commands, "update "+ref+" "+id)
			}
			_, err := repo.Git.FeedLines(ctx, commands, "update-ref", "--no-deref", "--stdin")
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("copy the checkpoints to %s: %w", prefix, err)
	}
	return nil
}
