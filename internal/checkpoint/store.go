// Package checkpoint keeps the states of a folder in a store that only the host writes, and
// makes patches and bundles of them.
//
// The store is a git directory of its own. It depends neither on the folder's repository, whose
// objects it has by hard links, nor on any settings that an agent can change: it copies those
// when it is created, and reads the folder's repository only through [git.Place.Sealed].
//
// A checkpoint holds files as they are on disk. Line endings are never converted and nested
// repositories count as plain folders, so a patch between two checkpoints applies byte for byte.
package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/gofrs/flock"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// The parts of a store, beside those of any git directory.
const (
	aboutFile     = "about.json" // written last, so a store is whole or absent
	progressFile  = "progress.json"
	startRefsFile = "start-refs.json"
	foreignFile   = "foreign"
	rawDir        = "raw"  // a git directory without settings, for the same objects
	sealDir       = "seal" // for git.Place.Sealed
	chainRef      = git.Heads + "checkpoints"
	undoneRef     = git.Heads + "undone"
)

// ErrNoStore means that a folder holds no store.
var ErrNoStore = errors.New("there are no checkpoints")

// Kind says whose folder a store watches, and so what may be done there and what counts as work.
type Kind string

const (
	// Private is a copy that was made for the run. It will be deleted, so the store also keeps
	// the work that git ignores, and the agent's branches and tags.
	Private Kind = "private"
	// Shared is the user's own folder. Nothing is ever written or undone there.
	Shared Kind = "shared"
	// Lent is an orchestrator's checkout. The checkout itself is the result, so a checkpoint is just its files.
	Lent Kind = "lent"
)

// Checkpoint is the state of a whole tree, committed or not.
type Checkpoint struct {
	// Tree identifies the work: equal work gives an equal Tree.
	Tree string `json:"tree"`
	// Commit keeps Tree, Head and all earlier checkpoints reachable.
	Commit string `json:"commit"`
	// Head is the checkout's commit at the time, or "" if it had none.
	Head string `json:"head,omitempty"`
}

// about is what is fixed when a store is created.
type about struct {
	Kind       Kind       `json:"kind"`
	Root       string     `json:"root"`
	Repo       *git.Place `json:"repo,omitempty"`       // nil for a plain folder
	Branch     string     `json:"branch,omitempty"`     // the full name of the one that the run began on
	Busy       string     `json:"busy,omitempty"`       // what git was in the middle of at the start
	Filters    []string   `json:"filters,omitempty"`    // the drivers whose files are stored in their filtered form
	Submodules []string   `json:"submodules,omitempty"` // those that were not checked out
	Reflog     int64      `json:"reflog,omitempty"`     // how much of HEAD's is the user's own past
	Sparse     bool       `json:"sparse,omitempty"`
	Converts   bool       `json:"converts,omitempty"` // git may write a file otherwise than it stores it

	Links map[string]Link `json:"links,omitempty"`
}

// Progress is how far a store has got.
type Progress struct {
	// Base is the first checkpoint, and Last the latest. Both are zero before the first.
	Base Checkpoint `json:"base"`
	Last Checkpoint `json:"last"`
	// Files is the tree that was on disk at Last.
	Files string `json:"files"`
	// Current is the full name of the branch that was checked out at Last, if any.
	Current string `json:"current,omitempty"`
	// Refs are those that the agent had made or moved by Last. Only a private folder has any.
	Refs git.Refs `json:"refs,omitempty"`
	// Outside lists the folders and files that lay outside the sparse cone at Base, and OutsideLast those at Last.
	// Each is nil if that is not known.
	Outside     []string `json:"outside"`
	OutsideLast []string `json:"outsideLast"`
	// SetUp is the tree that setup has left, if there was one.
	SetUp string `json:"setUp,omitempty"`
	// Undone is the latest of a chain of commits that hold the files as they were before each [Store.Undo].
	Undone string `json:"undone,omitempty"`
}

// Store takes and compares the checkpoints of one folder. It never touches the folder's index
// or branch to do so. Any number of Stores, in any process, may use one directory at once.
type Store struct {
	about
	dir     string
	work    string // gets the index, the progress and new objects; dir, but for [Store.Aside]
	git     git.Git
	raw     git.Git   // converts nothing
	native  git.Git   // follows the ignore rules and the filters that the folder had at the start
	repo    *git.Repo // sealed; nil for a plain folder
	startOf func() (git.Listing, error)

	protected gitignore.Matcher        // nil if nothing is
	freshened atomic.Int64             // the latest second that it has given a file
	aside     sync.Map                 // the folders that are set aside
	built     atomic.Pointer[[]string] // the ignored products of a build, as of the latest scan
	listed    memo[git.Entries]        // of the checkout's index
	written   memo[string]             // the tree of the store's index
}

// Open returns the store in dir. It works whether or not the folder is still there.
func Open(dir string, env []string) (*Store, error) {
	var a about
	if err := files.ReadJSON(filepath.Join(dir, aboutFile), &a); files.IsAbsent(err) {
		return nil, fmt.Errorf("%w in %s", ErrNoStore, dir)
	} else if err != nil {
		return nil, err
	}
	g, err := git.New(dir, env)
	if err != nil {
		return nil, err
	}
	return newStore(a, g, g.Dir()), nil
}

// newStore takes a git that runs in the store's directory.
func newStore(a about, g git.Git, work string) *Store {
	s := &Store{about: a, dir: g.Dir(), work: work, git: g}
	own := g.Unconfigured().WithIndex(s.index()).WithObjects(s.objects()).
		WithEnv("GIT_SHALLOW_FILE="+s.path("shallow")).
		WithConfig("core.sparseCheckout=false", "core.looseCompression=1", "pack.compression=1", "index.skipHash=true")
	s.raw = own.WithGitDir(s.path(rawDir))
	s.native = own.WithGitDir(s.dir).Unattended().WithConfig("core.attributesFile=" + s.path(userAttributesFile))
	if a.Repo != nil {
		s.repo = a.Repo.Sealed(g, s.path(sealDir))
	}
	s.startOf = sync.OnceValues(func() (start git.Listing, err error) {
		if a.Repo != nil && a.Kind != Lent {
			err = files.ReadJSON(s.path(startRefsFile), &start)
		}
		return start, err
	})
	return s
}

func (s *Store) path(name string) string   { return filepath.Join(s.dir, name) }
func (s *Store) index() string             { return filepath.Join(s.work, "index") }
func (s *Store) objects() string           { return filepath.Join(s.work, "objects") }
func (s *Store) onDisk(name string) string { return filepath.Join(s.Root, name) }

// rawThere and nativeThere run in the folder.
func (s *Store) rawThere() git.Git    { return s.raw.WithWorkTree(s.Root) }
func (s *Store) nativeThere() git.Git { return s.native.WithWorkTree(s.Root) }

// BorrowedObjects returns the object directory, in the store at dir, that holds the hard links to
// the user's objects. A private repository borrows from it too. Nobody writes it once an agent runs.
func BorrowedObjects(dir string) string { return filepath.Join(dir, "borrowed", "objects") }

// OwnObjects returns the object directory of the store at dir.
func OwnObjects(dir string) string { return filepath.Join(dir, "objects") }

// Git returns a git that reads the store's objects.
func (s *Store) Git() git.Git { return s.raw }

// Checkout returns the folder's repository, sealed, or nil for a plain folder.
func (s *Store) Checkout() *git.Repo { return s.repo }

// Origin returns the URL that the origin remote had at the start, or "". It may hold a password.
func (s *Store) Origin(ctx context.Context) (string, error) { return s.native.Origin(ctx) }

// StartRefs returns the refs that the folder's repository had at the start. The caller must not change them.
func (s *Store) StartRefs() (git.Listing, error) { return s.startOf() }

// Progress returns how far the store has got.
func (s *Store) Progress() (p Progress, err error) {
	if err := files.ReadJSON(filepath.Join(s.work, progressFile), &p); !files.IsAbsent(err) {
		return p, err
	}
	return p, nil
}

// save also writes the refs by which people and git find the checkpoints. Git itself would need a call for each.
func (s *Store) save(p Progress) error {
	if err := files.WriteJSON(filepath.Join(s.work, progressFile), p); err != nil {
		return err
	}
	for ref, id := range map[string]string{chainRef: p.Last.Commit, undoneRef: p.Undone} {
		if id == "" || s.work != s.dir {
			continue
		}
		if err := files.ReplaceIn(files.Anywhere, s.path(ref), 0o666, files.Content([]byte(id+"\n"))); err != nil {
			return err
		}
	}
	return nil
}

// locked runs f as the only writer of the index and the progress.
func (s *Store) locked(ctx context.Context, f func() error) error {
	lock := flock.New(filepath.Join(s.work, "writer"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("lock the checkpoints in %s: %w", s.work, err)
	}
	defer lock.Close()
	// With the lock held, any lock file of git's is what a crash left behind.
	_ = os.Remove(s.index() + ".lock") // if one stays, git names it
	return f()
}

// Aside returns a view of the store that writes only to dir, an empty folder. Its checkpoints are
// gone with that folder. It serves to look at the files without a trace, or when the store's disk is full.
func (s *Store) Aside(dir string) (*Store, error) {
	for _, name := range []string{"index", progressFile, foreignFile} {
		if err := files.Copy(filepath.Join(s.work, name), filepath.Join(dir, name)); err != nil && !files.IsAbsent(err) {
			return nil, err
		}
	}
	aside := newStore(s.about, s.git, dir)
	aside.protected = s.protected
	return aside, git.Borrow(aside.objects(), s.objects())
}
