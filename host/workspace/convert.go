package workspace

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// conversions says which of a repository's settings make files on disk differ from their blobs.
type conversions struct {
	autoCRLF bool
	filters  []string // the names of the configured filter drivers
}

func (r *Repo) conversions(ctx context.Context) (conversions, error) {
	var c conversions
	out, err := r.git.lookup(ctx, "config", "-z", "--get-regexp", `^(core\.autocrlf|filter\..*\.(clean|process))$`)
	for _, record := range splitRecords(out) {
		key, value, _ := strings.Cut(record, "\n")
		if driver, ok := strings.CutPrefix(key, "filter."); ok {
			c.filters = append(c.filters, driver[:strings.LastIndexByte(driver, '.')])
		} else {
			c.autoCRLF = !slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(value))
		}
	}
	return c, err
}

// convertibleEntries lists the index, and those of its files whose line endings or encoding git may convert.
func (g git) convertibleEntries(ctx context.Context, c conversions) (all, convertible []indexEntry, err error) {
	if c.autoCRLF {
		all, err = g.indexEntries(ctx)
		return all, all, err
	}
	var group errgroup.Group
	group.Go(func() (err error) {
		all, err = g.indexEntries(ctx)
		return err
	})
	group.Go(func() (err error) {
		convertible, err = g.indexEntries(ctx, ":(exclude,attr:!text !eol !crlf !ident !working-tree-encoding)")
		return err
	})
	err = group.Wait()
	return all, convertible, err
}

// splitFiltered sets apart the files that go through a filter of the repository.
func (t *Tracker) splitFiltered(ctx context.Context, names []string) (plain, filtered []string, err error) {
	if len(t.convert.filters) == 0 {
		return names, nil, nil
	}
	records, err := t.native.feed(ctx, names, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return nil, nil, err
	}
	for answer := range slices.Chunk(records, 3) {
		if name, driver := answer[0], answer[2]; slices.Contains(t.convert.filters, driver) {
			filtered = append(filtered, name)
		} else {
			plain = append(plain, name)
		}
	}
	return plain, filtered, nil
}
