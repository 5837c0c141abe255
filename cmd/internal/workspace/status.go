package workspace

import (
	"context"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// status is what git status finds. A folder stands for all that is in it.
type status struct {
	uncommitted []string
	ignored     []string
}

func readStatus(ctx context.Context, g git.Git, included []string) (status, error) {
	records, err := g.List(ctx, "status", "--porcelain=v1", "-z", "--no-renames",
		"--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none")
	if err != nil {
		return status{}, err
	}
	var s status
	for _, record := range records {
		code, name := record[:2], strings.TrimSuffix(record[3:], "/")
		switch {
		case files.Below(name, included) || strings.Contains("/"+record[3:], "/"+files.StateDir+"/"):
		case code == "!!":
			s.ignored = append(s.ignored, name)
		default:
			s.uncommitted = append(s.uncommitted, name)
		}
	}
	return s, nil
}
