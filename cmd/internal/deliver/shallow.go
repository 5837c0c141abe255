package deliver

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
)

// cutHistory finds the commits at which a shallow fetch of the agent's ends, and whose parents
// nobody has. They arrive as first commits, since otherwise the user's repository would turn shallow.
func (d *delivery) cutHistory(ctx context.Context) error {
	boundary := func(gitDir string) []string {
		content, _ := os.ReadFile(filepath.Join(gitDir, "shallow")) // absent in a whole clone
		return strings.Fields(string(content))
	}
	theirs := boundary(d.repo.CommonDir)
	candidates, err := d.git.Held(ctx, files.Without(boundary(d.w.Store), theirs))
	if err != nil {
		return err
	}
	for _, id := range candidates {
		parents, err := d.git.Text(ctx, "rev-parse", id+"^@")
		if err != nil {
			return err
		}
		held, err := d.git.IDs(ctx, strings.Fields(parents)...)
		if err != nil {
			return err
		}
		if slices.Contains(held, "") {
			d.cut = append(d.cut, id)
		}
	}
	if len(d.cut) == 0 {
		return nil
	}
	file := filepath.Join(filepath.Dir(d.scratch.Objects), "shallow")
	d.git = d.git.WithEnv("GIT_SHALLOW_FILE=" + file)
	return files.Write(file, strings.Join(append(theirs, d.cut...), "\n")+"\n")
}

// uncut returns those of the commits that build on none that is cut.
func (d *delivery) uncut(ctx context.Context, ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool {
		return slices.ContainsFunc(d.cut, func(cut string) bool {
			buildsOn, _ := d.git.IsAncestor(ctx, cut, id) // the walk that follows meets the same error
			return buildsOn
		})
	})
}
