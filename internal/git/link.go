package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"example.com/runhost/internal/files"
)

const (
	linkWorkers = 4
	// maxAlternates is how deep git itself follows object directories that borrow from others.
	maxAlternates = 5
	// maxPackListings is far more than a git gc that loops needs to be caught between two rounds.
	maxPackListings = 100
)

// LinkObjects fills the object directory target with all that source holds or borrows, and with
// the content that Git LFS keeps beside it. It makes hard links, or across file systems copies,
// so nothing that later happens to source can take an object away. A git gc may run meanwhile.
func LinkObjects(ctx context.Context, source, target string) error {
	if err := os.MkdirAll(filepath.Join(target, "pack"), 0o777); err != nil {
		return err
	}
	return linkObjects(ctx, source, target, maxAlternates)
}

// LFSDir returns where Git LFS keeps, or looks for, the content that belongs to an object directory.
func LFSDir(objectDir string) string { return filepath.Join(filepath.Dir(objectDir), "lfs", "objects") }

func linkObjects(ctx context.Context, source, target string, depth int) error {
	if source == target {
		return nil
	}
	// Git deletes a loose object only once a pack has it, so the packs come second.
	if err := linkLoose(ctx, source, target); err != nil {
		return err
	}
	if err := linkPacks(ctx, filepath.Join(source, "pack"), filepath.Join(target, "pack")); err != nil {
		return err
	}
	if err := files.Mirror(LFSDir(source), LFSDir(target), files.Link); err != nil {
		return err
	}
	alternates, _ := os.ReadFile(filepath.Join(source, "info", "alternates")) // most repositories have none
	for _, other := range split(string(alternates), "\n") {
		if other == "" || other[0] == '#' || depth == 0 {
			continue
		}
		if unquoted, err := strconv.Unquote(other); err == nil {
			other = unquoted
		}
		if !filepath.IsAbs(other) {
			other = filepath.Join(source, other)
		}
		if err := linkObjects(ctx, filepath.Clean(other), target, depth-1); err != nil {
			return err
		}
	}
	return nil
}

func linkLoose(ctx context.Context, source, target string) error {
	dirs, err := os.ReadDir(source)
	if err != nil && !files.IsAbsent(err) { // git too reads on without an alternate that is gone
		return err
	}
	var group errgroup.Group
	group.SetLimit(linkWorkers)
	for _, dir := range dirs {
		if len(dir.Name()) == len("ff") && ctx.Err() == nil {
			group.Go(func() error {
				return files.Mirror(filepath.Join(source, dir.Name()), filepath.Join(target, dir.Name()), files.Link)
			})
		}
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// linkPacks lists the packs until a listing has nothing new. Git deletes a pack only once a newer one is in place.
func linkPacks(ctx context.Context, source, target string) error {
	for listing := 0; listing < maxPackListings && ctx.Err() == nil; listing++ {
		entries, err := os.ReadDir(source)
		if err != nil && !files.IsAbsent(err) {
			return err
		}
		settled := true
		for _, entry := range entries {
			name, isIndex := strings.CutSuffix(entry.Name(), ".idx")
			if !isIndex || strings.HasPrefix(name, ".") || files.Exists(filepath.Join(target, entry.Name())) {
				continue
			}
			err := TransferPack(filepath.Join(source, name), filepath.Join(target, name), files.Link)
			if err != nil && !files.IsAbsent(err) {
				return err
			}
			// An index that stays without its pack is garbage, and no sign of a repack.
			settled = settled && err != nil && listing > 0 && files.Exists(filepath.Join(source, entry.Name()))
		}
		if settled {
			return nil
		}
	}
	return errors.Join(ctx.Err(), errors.New("the packs in "+source+" keep changing; try again when git gc has ended"))
}

// TransferPack links or copies the files of a pack, which both paths name without an extension.
// The index comes last, since it is what makes git read the pack.
func TransferPack(source, target string, transfer func(source, target string) error) error {
	if files.Exists(source + ".promisor") {
		if err := files.Write(target+".promisor", ""); err != nil {
			return err
		}
	}
	if err := transfer(source+".pack", target+".pack"); err != nil {
		return err
	}
	return transfer(source+".idx", target+".idx")
}
