package files

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Copy copies a file, with its permissions and time, or a symbolic link. The target must not exist.
// Where the file system can, both share their blocks until one is written.
func Copy(source, target string) error {
	info, err := os.Lstat(source)
	if err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		link, err := os.Readlink(source)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	}
	if clone(source, target) == nil {
		return nil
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
		return errors.Join(err, os.Remove(target))
	}
	return os.Chtimes(target, time.Time{}, info.ModTime())
}

// Link gives a file that nobody rewrites a second name, or where that cannot be, a copy.
// A target that exists is taken to be that file already.
func Link(source, target string) error {
	err := os.Link(source, target)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return Duplicate(source, target)
}

// Duplicate is [Copy] for a file that its name identifies, so a target that exists is left as it is.
// The target is never seen in part.
func Duplicate(source, target string) error {
	if Exists(target) {
		return nil
	}
	draft := filepath.Join(filepath.Dir(target), "tmp_"+filepath.Base(target))
	if err := errors.Join(Remove(draft), Copy(source, draft)); err != nil {
		return err
	}
	return os.Rename(draft, target)
}

// Mirror calls transfer for each file and link from source downwards, with its counterpart below
// target, whose folder it creates. What is absent, or vanishes meanwhile, is passed over.
func Mirror(source, target string, transfer func(source, target string) error) error {
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		name, _ := Within(source, path)
		switch {
		case err != nil:
		case entry.IsDir():
			err = os.MkdirAll(filepath.Join(target, name), 0o777)
		case Storable(entry.Type()):
			err = transfer(path, filepath.Join(target, name))
		}
		if IsAbsent(err) && !Exists(path) {
			return nil
		}
		return err
	})
}
