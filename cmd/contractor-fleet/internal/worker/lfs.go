package worker

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/cmd/contractor-fleet/internal/store"
	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// uploadLFS stores the content of Git LFS that a checkpoint has gained since the last save. A bundle holds only pointers to it.
func (s *saver) uploadLFS(ctx context.Context, commit string) error {
	ws := s.runLease.Workspace
	checkpoints, err := ws.Checkpoints(s.env)
	if err != nil || !slices.Contains(checkpoints.Filters, "lfs") {
		return err
	}
	names, err := deliver.LFSContent(ctx, checkpoints.Git(), git.Range([]string{commit}, []string{s.saved.Commit, s.upTo.Checkpoint.Commit}))
	if err != nil {
		return err
	}
	for _, name := range names {
		path := filepath.Join(git.LFSDir(checkpoint.OwnObjects(ws.Store)), name)
		if !files.Exists(path) { // an earlier attempt wrote it, or only the repository's server has it
			path = filepath.Join(git.LFSDir(checkpoint.BorrowedObjects(ws.Store)), name)
		}
		if err := s.putIfThere(ctx, store.LFS(name), path); err != nil {
			return err
		}
	}
	return nil
}

// downloadLFS gives a fresh clone the content of Git LFS that an attempt has stored.
func downloadLFS(ctx context.Context, clone string, from store.AttemptFolder) error {
	names, err := from.LFSContent(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		path := filepath.Join(git.LFSDir(filepath.Join(clone, ".git", "objects")), name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := download(ctx, path, from, store.LFS(name)); err != nil {
			return err
		}
	}
	return nil
}
