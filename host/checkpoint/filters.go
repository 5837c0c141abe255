package checkpoint

import (
	"context"
	"slices"

	"example.com/runhost/host/git"
)

// driversOf returns the filter of each named file that has one of the given drivers.
func driversOf(ctx context.Context, g git.Git, drivers, names []string) (map[string]string, error) {
	if len(drivers) == 0 {
		return nil, nil
	}
	records, err := g.Feed(ctx, names, "check-attr", "-z", "--stdin", "filter")
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for answer := range slices.Chunk(records, 3) {
		if name, driver := answer[0], answer[2]; slices.Contains(drivers, driver) {
			found[name] = driver
		}
	}
	return found, nil
}

// splitFiltered sets apart the files that the store holds in their filtered form.
func (s *Store) splitFiltered(ctx context.Context, native git.Git, names []string) (plain, filtered []string, err error) {
	drivers, err := driversOf(ctx, native, s.Filters, names)
	for _, name := range names {
		if drivers[name] == "" {
			plain = append(plain, name)
		} else {
			filtered = append(filtered, name)
		}
	}
	return plain, filtered, err
}
