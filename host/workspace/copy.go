package workspace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
)

const copyWorkers = 4

// copyProject copies a folder of the source, and returns its files. It passes
// over git directories, exclusions, the ignored paths, and what nested repositories ignore.
func (b *builder) copyProject(ctx context.Context, top string, ignored []string) ([]string, error) {
	skip := setOf(ignored)
	excluded := exclusions(b.w.Included).with(b.src.Source, b.w.Root, b.w.StateDir)
	return b.copyTree(ctx, top, func(name string, entry fs.DirEntry) (bool, error) {
		if skip[name] || entry.Name() == ".git" || excluded.covers(name) || entry.IsDir() && entry.Name() == stateDirName {
			return false, nil
		}
		if entry.Type() == fs.ModeSymlink {
			b.checkLink(name)
		}
		if !entry.IsDir() || name == "." || !exists(filepath.Join(b.src.Source, name, ".git")) {
			return true, nil
		}
		b.leaveOut(reasonHistory, name+"/.git")
		nested, err := b.ignoredInNested(ctx, name)
		for _, name := range nested {
			skip[name] = true
		}
		b.leaveOut(reasonIgnored, nested...)
		return true, err
	})
}

// ignoredInNested returns what the repository at dir ignores, relative to the source.
func (b *builder) ignoredInNested(ctx context.Context, dir string) ([]string, error) {
	root := filepath.Join(b.src.Source, dir)
	repo, err := Open(ctx, root, b.src.env)
	if err != nil || repo.Root != root {
		return nil, ctx.Err() // with a broken .git, it is an ordinary folder
	}
	status, err := repo.git.status(ctx, nil)
	for i, name := range status.ignored {
		status.ignored[i] = path.Join(dir, name)
	}
	return status.ignored, err
}

// copyIncluded copies a path with all that is in it.
func (b *builder) copyIncluded(ctx context.Context, top string) error {
	ours := exclusions(nil).with(b.src.Source, b.w.Root, b.w.StateDir)
	_, err := b.copyTree(ctx, top, func(name string, _ fs.DirEntry) (bool, error) { return !ours.covers(name), nil })
	return err
}

// copyTree copies what wanted accepts from top downwards, and returns the files.
func (b *builder) copyTree(ctx context.Context, top string, wanted func(string, fs.DirEntry) (bool, error)) ([]string, error) {
	var files []string
	if err := os.MkdirAll(filepath.Dir(filepath.Join(b.w.Root, top)), 0o777); err != nil {
		return nil, err
	}
	err := filepath.WalkDir(filepath.Join(b.src.Source, top), func(file string, entry fs.DirEntry, err error) error {
		name, _ := within(b.src.Source, file)
		if errors.Is(err, fs.ErrPermission) && name != "." {
			b.leaveOut(reasonUnreadable, name)
			return nil
		}
		if err != nil {
			return err
		}
		want, err := wanted(name, entry)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !want:
			return fs.SkipDir
		case entry.IsDir():
			return errors.Join(ctx.Err(), os.MkdirAll(filepath.Join(b.w.Root, name), 0o777))
		case want && storable(entry.Type()):
			files = append(files, name)
		case want:
			b.leaveOut(reasonSpecial, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b.copyFiles(ctx, files)
}

// copyFiles returns the files that it could read.
func (b *builder) copyFiles(ctx context.Context, files []string) ([]string, error) {
	failures := make([]error, len(files))
	group, ctx := errgroup.WithContext(ctx)
	for worker := range copyWorkers {
		// Each worker takes one stretch, so that they seldom write to the same folder.
		group.Go(func() error {
			for i := worker * len(files) / copyWorkers; i < (worker+1)*len(files)/copyWorkers && ctx.Err() == nil; i++ {
				source := filepath.Join(b.src.Source, files[i])
				info, err := os.Lstat(source)
				if err == nil {
					err = copyFile(source, filepath.Join(b.w.Root, files[i]), info)
				}
				if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == source &&
					(errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
					failures[i] = err
				} else if err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var copied []string
	for i, name := range files {
		if failures[i] != nil {
			b.leaveOut(reasonUnreadable, name)
		} else {
			copied = append(copied, name)
		}
	}
	return copied, nil
}

// copyFile copies a file, with its permissions and time, or a symbolic link. The target must not exist.
func copyFile(source, target string, info fs.FileInfo) error {
	if info.Mode()&fs.ModeSymlink != 0 {
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	if err := errors.Join(err, out.Chmod(info.Mode().Perm()), out.Close()); err != nil {
		return err
	}
	return os.Chtimes(target, time.Time{}, info.ModTime())
}
