package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// cacheVersion rises whenever the same journal would fold to another tally.
const cacheVersion = 2

type cache struct {
	Version int             `json:"version"`
	Offset  int64           `json:"offset"`
	Sum     uint32          `json:"sum"`
	Tally   json.RawMessage `json:"tally"`
}

// SaveCache stores the fold, so that [Open] reads only what is appended after it.
// The supervisor calls it every so often, and at the end.
func (f *Fold) SaveCache() error {
	c := cache{Version: cacheVersion, Offset: f.offset}
	var err error
	if c.Tally, err = json.Marshal(f.tally); err != nil {
		return err
	}
	if c.Sum, err = c.checksum(f.dir); err != nil {
		return err
	}
	return ReplaceFile(filepath.Join(f.dir, cacheFile), func(w io.Writer) error { return json.NewEncoder(w).Encode(c) })
}

// loadCache changes nothing unless the cache is whole and was made of this journal.
func (f *Fold) loadCache() {
	data, err := os.ReadFile(filepath.Join(f.dir, cacheFile))
	var c cache
	if err != nil || json.Unmarshal(data, &c) != nil || c.Version != cacheVersion || c.Offset < 0 {
		return
	}
	t := newTally()
	if sum, err := c.checksum(f.dir); err == nil && sum == c.Sum && json.Unmarshal(c.Tally, &t) == nil {
		f.offset, f.tally = c.Offset, t
	}
}

// checksum covers the tally and both ends of the part of the journal that it stands for.
func (c cache) checksum(dir string) (uint32, error) {
	file, err := os.Open(filepath.Join(dir, File))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	sum := crc32.ChecksumIEEE(c.Tally)
	part := make([]byte, min(c.Offset, 1024))
	for _, at := range []int64{0, c.Offset - int64(len(part))} {
		if _, err := file.ReadAt(part, at); err != nil {
			return 0, err
		}
		sum = crc32.Update(sum, crc32.IEEETable, part)
	}
	return sum, nil
}

// ReplaceFile writes a file that is derived from the journal. A reader sees the old content
// or the new, and a failure keeps the old. It does not sync: the file can be made again.
func ReplaceFile(path string, write func(io.Writer) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	if err = errors.Join(write(temp), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
