package deliver

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"

	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

var lfsPointer = regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`)

// sendLFS copies the content that new commits only point to. The workspace has the only other copy.
func (d *delivery) sendLFS(ctx context.Context, revisions []string) error {
	kept := git.LFSDir(checkpoint.OwnObjects(d.w.Store))
	if !files.IsDir(kept) {
		return nil
	}
	theirs := git.LFSDir(d.repo.ObjectDir())
	if storage, _ := d.repo.Git.Lookup(ctx, "config", "lfs.storage"); filepath.IsAbs(storage) {
		theirs = filepath.Join(storage, "objects")
	} else if storage != "" {
		theirs = filepath.Join(d.repo.CommonDir, storage, "objects")
	}
	names, err := LFSContent(ctx, d.git, revisions)
	for _, name := range names {
		if err == nil && files.Exists(filepath.Join(kept, name)) {
			target := filepath.Join(theirs, name)
			err = cmp.Or(os.MkdirAll(filepath.Dir(target), 0o777), files.Duplicate(filepath.Join(kept, name), target))
		}
	}
	return err
}

// LFSContent returns where, below a folder of Git LFS, all the content lies that some revisions point to.
func LFSContent(ctx context.Context, g git.Git, revisions []string) (names []string, _ error) {
	small, err := g.FeedLines(ctx, revisions, "rev-list", "--objects", "--no-object-names", "--missing=allow-any",
		"--filter=object:type=blob", "--filter=blob:limit=1024", "--stdin")
	if err != nil {
		return nil, err
	}
	lines, err := g.FeedLines(ctx, small, "cat-file", "--batch")
	for _, line := range lines {
		if name, ok := lfsObject(line); ok {
			names = append(names, name)
		}
	}
	return names, err
}

// lfsObject returns where, below a folder of Git LFS, the content lies that a pointer stands for.
func lfsObject(pointer string) (name string, ok bool) {
	match := lfsPointer.FindStringSubmatch(pointer)
	if match == nil {
		return "", false
	}
	id := match[1]
	return filepath.Join(id[:2], id[2:4], id), true
}
