package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// snapshot copies the source into a repository of its own, and commits it as the baseline.
func (b *builder) snapshot(ctx context.Context) error {
	b.w.GitDir = filepath.Join(b.w.Root, ".git")
	format := "sha1"
	if b.src.Repository {
		format = b.src.repo.objectFormat
	}
	if err := initRaw(ctx, b.src.git, b.w.GitDir, format); err != nil {
		return err
	}
	g := b.src.git.withEnv("GIT_DIR=" + b.w.GitDir)
	if err := g.run(ctx, "config", "core.bare", "false"); err != nil {
		return err
	}
	rules := strings.Join(exclusions(b.w.Included).patterns(), "\n") + "\n"
	if err := os.WriteFile(filepath.Join(b.w.GitDir, "info", "exclude"), []byte(rules), 0o666); err != nil {
		return err
	}
	var err error
	if b.src.Repository {
		err = b.inherit(ctx, g, rules)
	} else {
		b.src.status, err = g.withWorkTree(b.src.Source).status(ctx, b.w.Included)
	}
	if err != nil {
		return err
	}
	files, err := b.copyProject(ctx, ".", b.src.ignored)
	if err != nil {
		return err
	}
	b.leaveOut(reasonIgnored, b.src.ignored...)
	return b.commitBaseline(ctx, g.withWorkTree(b.w.Root).unconfigured(), files)
}

// inherit gives the snapshot what an agent expects of the user's repository:
// its ignore rules, identity, origin and history.
func (b *builder) inherit(ctx context.Context, g git, rules string) error {
	repo := b.src.repo
	if theirs, err := os.ReadFile(filepath.Join(repo.CommonDir, "info", "exclude")); err == nil {
		if err := os.WriteFile(filepath.Join(b.w.GitDir, "info", "exclude"), append(theirs, "\n"+rules...), 0o666); err != nil {
			return err
		}
	}
	settings, err := repo.git.lookup(ctx, "config", "-z", "--get-regexp", `^(user\.(name|email)|core\.excludesfile|remote\.origin\.(url|fetch))$`)
	if err != nil {
		return err
	}
	for _, setting := range splitRecords(settings) {
		key, value, _ := strings.Cut(setting, "\n")
		if err := g.run(ctx, "config", "--add", "--", key, value); err != nil {
			return err
		}
	}
	entries, err := repo.git.indexEntries(ctx)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.mode == gitlinkMode && !exists(filepath.Join(repo.Root, e.path, ".git")) {
			b.leaveOut(reasonSubmodule, e.path)
		}
	}
	return b.borrowHistory(ctx)
}

// borrowHistory lets the snapshot read the source's objects. A private ref keeps the source from pruning them.
func (b *builder) borrowHistory(ctx context.Context) error {
	if b.w.SourceHead == "" {
		return nil
	}
	repo := b.src.repo
	if err := repo.git.run(ctx, "update-ref", refPrefix(b.w.Name)+"source", b.w.SourceHead); err != nil {
		return err
	}
	if err := borrowObjects(filepath.Join(b.w.GitDir, "objects"), filepath.Join(repo.CommonDir, "objects")); err != nil {
		return err
	}
	shallow, err := os.ReadFile(filepath.Join(repo.CommonDir, "shallow"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.w.GitDir, "shallow"), shallow, 0o666)
}

func (b *builder) commitBaseline(ctx context.Context, g git, files []string) error {
	// One pack is much cheaper to write than an object file for each file.
	if err := g.withConfig("core.bigFileThreshold=1", "pack.compression=1").addFiles(ctx, files); err != nil {
		return err
	}
	tree, err := g.writeTree(ctx)
	if err != nil {
		return err
	}
	baseline, err := g.commit(ctx, tree, "Baseline: the folder as the run found it", b.w.SourceHead)
	if err != nil {
		return err
	}
	if b.w.SourceHead != "" {
		if err := b.ownNewObjects(ctx, g, baseline); err != nil {
			return err
		}
	}
	return g.run(ctx, "update-ref", "HEAD", baseline)
}

// ownNewObjects packs into the snapshot what the baseline adds to the source's
// HEAD. Git does not write what it can borrow, but the source may prune a blob that was only staged.
func (b *builder) ownNewObjects(ctx context.Context, g git, baseline string) error {
	revisions := strings.NewReader(baseline + "\n^" + b.w.SourceHead + "\n")
	return g.stream(ctx, revisions, nil, "pack-objects", "--quiet", "--revs", "--window=0", "--compression=1",
		filepath.Join(b.w.GitDir, "objects", "pack", "pack"))
}
