package config

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/host/git"
)

// errUntrusted is in the chain of the [*option.UsageError] about a file that needs [Trust].
var errUntrusted = errors.New("not trusted")

// Trusted is a config or executors file, as [Trust] accepts it.
type Trusted struct {
	Path   string   `json:"path"`
	Hash   string   `json:"hash"`
	Powers []string `json:"powers"` // what it runs, hands to an agent or risks, safe to print
}

// Trust accepts the config and executors files of the project in dir as they are now, and returns
// those that exist. The record is kept under the user's home, where a clone cannot put one.
func Trust(dir string, env []string) ([]Trusted, error) {
	p, err := openProject(dir, Caller{Env: env})
	if err != nil {
		return nil, err
	}
	trusted := []Trusted{}
	for _, file := range []Trusted{p.configFile, p.executorsFile} {
		if file.Path == "" {
			continue
		}
		record, err := file.record(env)
		if err == nil {
			err = replaceFile(record, []byte(file.Path+"\n"))
		}
		if err != nil {
			return nil, fmt.Errorf("record the trust in %s: %w", file.Path, err)
		}
		trusted = append(trusted, file)
	}
	return trusted, nil
}

func hashOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

// record returns the path of the file whose presence says that f is trusted. It depends on where f
// is, since ./check.sh is another program in another repository.
func (f Trusted) record(env []string) (string, error) {
	home := HomeDir(env)
	if home == "" {
		return "", errors.New("there is no home folder; set HOME")
	}
	resolved, _ := filepath.EvalSymlinks(filepath.Dir(filepath.Dir(f.Path)))
	identity := strings.Join([]string{cmp.Or(resolved, f.Path), filepath.Base(f.Path), f.Hash}, "\x00")
	return filepath.Join(home, StateDir, "trusted", hashOf([]byte(identity))), nil
}

func (f Trusted) isRecorded(env []string) bool {
	record, err := f.record(env)
	if err == nil {
		_, err = os.Stat(record)
	}
	return err == nil
}

// demand refuses f unless it is trusted.
func (f Trusted) demand(env []string) error {
	if f.isRecorded(env) {
		return nil
	}
	const shown = 5
	powers := strings.Join(f.Powers[:min(len(f.Powers), shown)], "; ")
	if len(f.Powers) > shown {
		powers += "; and more"
	}
	return option.Usagef("%s may have come with the repository, and is %w as it now stands (%s); read it, then run `contractor trust` in %s",
		f.Path, errUntrusted, powers, filepath.Dir(filepath.Dir(f.Path)))
}

// IsTracked reports whether the checkout around dir tracks path, a link or submodule that leads to
// it, or the file that it links to. Such a file may have come with a clone.
func IsTracked(ctx context.Context, dir, path string, env []string) (bool, error) {
	repo, err := git.Open(ctx, dir, env)
	if errors.Is(err, git.ErrNotRepository) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("find out whether git tracks %s: %w", path, err)
	}
	realDir, dirErr := filepath.EvalSymlinks(dir)
	target, targetErr := filepath.EvalSymlinks(path)
	if errors.Is(targetErr, os.ErrNotExist) {
		target, targetErr = realDir, nil // only what leads to it can be tracked
	}
	if err := cmp.Or(dirErr, targetErr); err != nil {
		return false, err
	}
	tracked, err := repo.Git.List(ctx, "ls-files", "-z")
	if err != nil {
		return false, fmt.Errorf("find out whether git tracks %s: %w", path, err)
	}

	var names []string
	for _, file := range []string{filepath.Join(realDir, strings.TrimPrefix(path, dir)), target} {
		name, _ := filepath.Rel(realDir, file) // repo.Root may be spelled otherwise
		for name = filepath.Join(repo.Prefix, name); filepath.IsLocal(name) && name != "."; name = filepath.Dir(name) {
			names = append(names, filepath.ToSlash(name))
		}
	}
	return slices.ContainsFunc(tracked, func(file string) bool {
		// On macOS and Windows, .Contractor is the same folder.
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, file) })
	}), nil
}
