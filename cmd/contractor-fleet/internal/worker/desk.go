package worker

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"example.com/runhost/internal/files"
)

const deskPrefix = "worker-"

// A desk is a worker's own folder, with one below it for each attempt. Its lock proves that the worker lives.
type desk struct {
	dir  string
	lock *flock.Flock
}

func deskAt(dir string) *desk { return &desk{dir, flock.New(dir + ".lock")} }

// openDesk makes a desk in parent, and clears away those of workers that were killed.
func openDesk(parent, name string) (*desk, error) {
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(parent)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		other := deskAt(filepath.Join(parent, entry.Name()))
		if _, err := os.Stat(other.lock.Path()); err != nil || !strings.HasPrefix(entry.Name(), deskPrefix) {
			continue
		}
		if free, _ := other.lock.TryLock(); free {
			other.close()
		}
	}
	d := deskAt(filepath.Join(parent, deskPrefix+name))
	if err := d.lock.Lock(); err != nil { // first, so that a desk without a holder is always a dead one
		return nil, err
	}
	return d, os.Mkdir(d.dir, 0o700)
}

func (d *desk) close() {
	err := files.RemoveTree(d.dir)
	if err = errors.Join(err, d.lock.Close()); err == nil {
		_ = os.Remove(d.lock.Path()) // while it stays, the next worker tries again
	}
}

// keep moves an attempt's folder to where no worker clears it away, and returns its path.
func (d *desk) keep(dir string) string {
	kept := filepath.Join(filepath.Dir(d.dir), "kept-"+filepath.Base(dir))
	if os.Rename(dir, kept) != nil {
		return dir
	}
	return kept
}
