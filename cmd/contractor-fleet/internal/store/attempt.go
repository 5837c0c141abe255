package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"gocloud.dev/blob"

	"example.com/runhost/cmd/contractor-fleet/internal/job"
	"example.com/runhost/cmd/internal/runs"
)

const checkpointFile = "checkpoint.json"

// Outputs are the files of a run directory that an attempt leaves for its readers, each under
// its base name. A run has all.patch only if its last tree is not the one to deliver, and
// changes.files.tar only if files are kept beside the patch.
var Outputs = []string{
	runs.ReportFile, runs.HTMLReportFile, runs.TranscriptFile, runs.LedgerFile,
	runs.PatchFile, runs.AllPatchFile, runs.ChangedFilesFile, runs.BesideFile,
}

// Checkpoint says which of an attempt's files another attempt goes on from. It is written after
// them, and they never change, so it always describes a whole.
type Checkpoint struct {
	Commit   string `json:"commit"`           // the one to clone
	Bundle   string `json:"bundle,omitempty"` // none while the files are still the clone's
	Segments int    `json:"segments"`         // of the journal
	// Result is set once nothing is left to do but to tell the workflow.
	Result *job.Progress `json:"result,omitempty"`
}

// AttemptFolder holds the files of one attempt at a job.
type AttemptFolder struct {
	store  *Store
	batch  job.Batch
	folder string
}

// Attempt returns the folder of a job's nth attempt.
func (s *Store) Attempt(b job.Batch, name string, n int) AttemptFolder {
	return AttemptFolder{s, b, path.Join(b.Folder, name, strconv.Itoa(n))}
}

// LastCheckpoint finds the checkpoint of the latest attempt before the nth that has left one.
func (s *Store) LastCheckpoint(ctx context.Context, b job.Batch, name string, n int) (AttemptFolder, Checkpoint, error) {
	for earlier := n - 1; earlier > 0; earlier-- {
		a := s.Attempt(b, name, earlier)
		checkpoint, err := a.Checkpoint(ctx)
		if errors.Is(err, errDamaged) {
			checkpoint, err = a.deduceCheckpoint(ctx)
		}
		if !errors.Is(err, ErrNotFound) {
			return a, checkpoint, err
		}
	}
	return AttemptFolder{}, Checkpoint{}, ErrNotFound
}

// deduceCheckpoint finds, from the files alone, the last checkpoint that is whole. A bundle is stored
// before the piece of the journal that names it, and holds all earlier ones. The commit stays unknown.
func (a AttemptFolder) deduceCheckpoint(ctx context.Context) (found Checkpoint, _ error) {
	whole := map[string]bool{}
	var latest time.Time
	for list, lastCycle := a.store.bucket.List(&blob.ListOptions{Prefix: a.folder + "/"}), -1; ; {
		file, err := list.Next(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return found, a.store.explain("list", a.folder, outage(err))
		}
		name := path.Base(file.Key)
		whole[name] = file.Size > 0
		if parts := bundlePattern.FindStringSubmatch(name); parts != nil && whole[name] {
			if cycle, _ := strconv.Atoi(parts[1]); cmp.Or(cmp.Compare(cycle, lastCycle), file.ModTime.Compare(latest)) > 0 {
				found.Bundle, lastCycle, latest = name, cycle, file.ModTime
			}
		}
	}
	for whole[Segment(found.Segments+1)] {
		found.Segments++
	}
	if found.Segments == 0 {
		return Checkpoint{}, ErrNotFound
	}
	return found, nil
}

func (a AttemptFolder) key(name string) string { return path.Join(a.folder, name) }

// String returns the folder's URL.
func (a AttemptFolder) String() string { return a.store.name + "/" + a.folder }

// Put stores what write writes as a file, whole or not at all.
func (a AttemptFolder) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	if a.store.folder { // a share can be unmounted at any time, and the driver would make the folders anew
		if err := a.store.Holds(ctx, a.batch); err != nil {
			return err
		}
	}
	return a.store.put(ctx, a.key(name), write)
}

// Get copies a file to w.
func (a AttemptFolder) Get(ctx context.Context, name string, w io.Writer) error {
	return a.store.get(ctx, a.key(name), 0, -1, w)
}

// Checkpoint returns the attempt's checkpoint.
func (a AttemptFolder) Checkpoint(ctx context.Context) (checkpoint Checkpoint, err error) {
	err = a.store.getJSON(ctx, a.key(checkpointFile), &checkpoint)
	return checkpoint, err
}

// PutCheckpoint replaces the attempt's checkpoint.
func (a AttemptFolder) PutCheckpoint(ctx context.Context, checkpoint Checkpoint) error {
	return a.Put(ctx, checkpointFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(checkpoint) })
}

// Bundle names the bundle of a cycle's checkpoint.
func Bundle(cycle int, commit string) string {
	return fmt.Sprintf("cycle-%d-%.12s.bundle", cycle, commit)
}

var bundlePattern = regexp.MustCompile(`^cycle-(\d+)-\w+\.bundle$`)

// LFS names content of Git LFS, by its path in a folder of that program.
func LFS(name string) string { return "lfs/" + filepath.ToSlash(name) }

var lfsPattern = regexp.MustCompile(`/lfs/(\w\w/\w\w/[0-9a-f]{64})$`)

// LFSContent lists what the attempt has stored of Git LFS, as [LFS] takes it.
func (a AttemptFolder) LFSContent(ctx context.Context) (names []string, _ error) {
	for list := a.store.bucket.List(&blob.ListOptions{Prefix: a.key("lfs") + "/"}); ; {
		file, err := list.Next(ctx)
		if errors.Is(err, io.EOF) {
			return names, nil
		} else if err != nil {
			return nil, a.store.explain("list", a.folder, outage(err))
		}
		if parts := lfsPattern.FindStringSubmatch(file.Key); parts != nil {
			names = append(names, parts[1])
		}
	}
}

// Segment names the nth piece of a journal, counted from 1. Each holds what was added since the one before.
func Segment(n int) string { return fmt.Sprintf("journal-%06d.jsonl", n) }
