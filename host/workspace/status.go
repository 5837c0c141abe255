package workspace

import (
	"context"
	"strings"
)

// status is what git status finds. A folder stands for all that is in it.
type status struct {
	uncommitted []string
	ignored     []string
}

func (g git) status(ctx context.Context, excluded exclusions) (status, error) {
	records, err := g.list(ctx, "status", "--porcelain=v1", "-z", "--no-renames",
		"--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none")
	if err != nil {
		return status{}, err
	}
	var s status
	for _, record := range records {
		code, name := record[:2], record[3:]
		switch {
		case excluded.covers(name):
		case code == "!!":
			s.ignored = append(s.ignored, strings.TrimSuffix(name, "/"))
		default:
			s.uncommitted = append(s.uncommitted, strings.TrimSuffix(name, "/"))
		}
	}
	return s, nil
}
