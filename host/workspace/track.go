package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

const (
	// includesFile, in a workspace's git directory, lists the paths that were
	// copied in on request and stay out of checkpoints.
	includesFile = "contractor-includes"
	// headTrailer ends a checkpoint's message, and says which of its parents was HEAD.
	headTrailer = "\n\nHead: "
)

// TrackConfig says what to track and where to keep the bookkeeping.
type TrackConfig struct {
	// Dir is a plain folder, or any folder of a checkout, all of which is then tracked.
	Dir string
	// StateDir holds the private index, and for a plain folder the checkpoints too.
	// It serves one Dir.
	StateDir string
	// Name places the private refs: refs/contractor/<Name>/.
	Name string
	// Env is the environment from which git's is made.
	Env []string
}

// Checkpoint is the state of a whole tree, committed or not.
type Checkpoint struct {
	// Tree identifies the files: equal files give an equal Tree.
	Tree string `json:"tree"`
	// Commit keeps Tree, Head and all earlier checkpoints reachable.
	Commit string `json:"commit"`
	// Head is the checkout's commit at the time, or "" if it had none.
	Head string `json:"head,omitempty"`
}

// Tracker takes and compares checkpoints without touching the checkout's index
// or branch. Trackers of one configuration may work at once, in any process.
type Tracker struct {
	root     string
	repo     *Repo // nil for a plain folder
	shadow   string
	ref      string
	excluded exclusions
	convert  conversions

	// raw runs in the shadow git directory, which shares the repository's objects
	// but none of its settings, and so converts nothing.
	raw git
	// native follows the repository's ignore rules and filters, and holds the refs.
	// Both use the private index.
	native git
}

// Track prepares checkpoints of a folder, or finds those taken before with the same configuration.
func Track(ctx context.Context, cfg TrackConfig) (*Tracker, error) {
	if cfg.StateDir == "" || cfg.Name == "" {
		return nil, errors.New("checkpoints need a state directory and a name")
	}
	g, err := newGit(cfg.Dir, cfg.Env)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cfg.StateDir, 0o700); err != nil {
		return nil, err
	}
	stateDir, err := realDir(cfg.StateDir)
	if err != nil {
		return nil, err
	}
	t := &Tracker{root: g.dir, shadow: filepath.Join(stateDir, shadowName), ref: refPrefix(cfg.Name) + "checkpoints"}
	// A plain folder stays one, even after the agent has run git init in it.
	if !exists(t.plainMarker()) {
		if t.repo, err = openOwner(ctx, cfg.Dir, cfg.Env); err != nil {
			return nil, err
		}
	}
	if err := t.connect(ctx, g); err != nil {
		return nil, err
	}
	t.excluded = t.excluded.with(t.root, stateDir, t.shadow)
	return t, nil
}

// commonDir is the git directory that holds the checkpoints' objects and ref.
func (t *Tracker) commonDir() string {
	if t.repo == nil {
		return t.shadow
	}
	return t.repo.CommonDir
}

// connect sets up both ways of calling git.
func (t *Tracker) connect(ctx context.Context, g git) error {
	if err := t.createShadow(ctx, g); err != nil {
		return err
	}
	shadow := g.withEnv("GIT_DIR=" + t.shadow).withIndex(t.index())
	if t.repo == nil {
		t.native = shadow.withWorkTree(t.root)
		t.raw = t.native.unconfigured()
		return nil
	}
	t.root = t.repo.Root
	t.native = t.repo.git.withIndex(t.index())
	t.raw = shadow.withWorkTree(t.root).unconfigured().
		withEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(t.repo.CommonDir, "objects"))
	includes, err := os.ReadFile(filepath.Join(t.repo.GitDir, includesFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	t.excluded = splitRecords(string(includes))
	t.convert, err = t.repo.conversions(ctx)
	return err
}

// locked runs f as the only writer of the private index and ref.
func (t *Tracker) locked(ctx context.Context, f func() error) error {
	lock := flock.New(filepath.Join(t.shadow, "writer"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock the checkpoints in %s: %w", t.shadow, err)
	}
	defer lock.Close()
	// With the lock held, any lock file of git's is what a crash left behind.
	_ = os.Remove(t.index() + ".lock") // if one stays, git names it
	_ = os.Remove(filepath.Join(t.commonDir(), t.ref+".lock"))
	return f()
}

// Checkpoint records every file that is tracked or not ignored. The label becomes the commit's message.
func (t *Tracker) Checkpoint(ctx context.Context, label string) (Checkpoint, error) {
	return t.record(ctx, label, t.readFiles, t.indexTree)
}

// CheckpointBefore is Checkpoint, but calls next as soon as the files are read, and finishes the
// checkpoint meanwhile. What next writes is not part of it. If the files cannot be read, next is not called.
func (t *Tracker) CheckpointBefore(ctx context.Context, label string, next func()) (cp Checkpoint, err error) {
	filesRead := make(chan bool, 1)
	var recording sync.WaitGroup
	recording.Go(func() {
		defer close(filesRead)
		cp, err = t.record(ctx, label, t.readFiles, func(ctx context.Context) (string, error) {
			filesRead <- true
			return t.indexTree(ctx)
		})
	})
	if <-filesRead {
		next()
	}
	recording.Wait()
	return cp, err
}

// record calls read, and then commits the tree that treeOf returns as the next checkpoint.
func (t *Tracker) record(ctx context.Context, label string, read func(context.Context) error, treeOf func(context.Context) (string, error)) (Checkpoint, error) {
	var cp Checkpoint
	err := t.locked(ctx, func() error {
		var previous string
		var group errgroup.Group
		group.Go(func() error { return read(ctx) })
		group.Go(func() (err error) {
			previous, cp.Head, err = t.tips(ctx)
			return err
		})
		err := group.Wait()
		if err != nil {
			return err
		}
		if cp.Tree, err = treeOf(ctx); err != nil {
			return err
		}
		// One ref to a chain of commits: git slows down with every ref that it has to read.
		if cp.Commit, err = t.raw.commit(ctx, cp.Tree, label+headTrailer+cp.Head, previous, cp.Head); err != nil {
			return err
		}
		return t.native.run(ctx, "update-ref", t.ref, cp.Commit)
	})
	if err != nil {
		return Checkpoint{}, fmt.Errorf("take a checkpoint of %s: %w", t.root, err)
	}
	return cp, nil
}

// tips returns the commits of the last checkpoint and of HEAD; either may be "".
func (t *Tracker) tips(ctx context.Context) (previous, head string, err error) {
	if t.repo == nil && !t.hasBase() {
		return "", "", nil // a plain folder's first checkpoint
	}
	var out strings.Builder
	err = t.native.stream(ctx, strings.NewReader(t.ref+"\nHEAD\n"), &out, "cat-file", "--batch-check=%(objectname)")
	id := func(line string) string {
		if strings.HasSuffix(line, " missing") {
			return ""
		}
		return line
	}
	previous, head, _ = strings.Cut(strings.TrimSpace(out.String()), "\n")
	return id(previous), id(head), err
}
