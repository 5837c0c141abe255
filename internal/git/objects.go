package git

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/runhost/internal/files"
)

// Sizes returns the size of each object, or -1 where the repository lacks it.
func (g Git) Sizes(ctx context.Context, ids []string) ([]int64, error) {
	lines, err := g.FeedLines(ctx, ids, "cat-file", "--buffer", "--batch-check=%(objectsize)")
	if err != nil {
		return nil, err
	}
	sizes := make([]int64, len(lines))
	for i, line := range lines {
		if sizes[i], err = strconv.ParseInt(line, 10, 64); err != nil {
			sizes[i] = -1
		}
	}
	return sizes, nil
}

// IDs returns the id of the object that each revision names, or "" where the repository has none.
func (g Git) IDs(ctx context.Context, revisions ...string) ([]string, error) {
	ids, err := g.FeedLines(ctx, revisions, "cat-file", "--buffer", "--batch-check=%(objectname) %(objecttype)")
	for i, line := range ids {
		ids[i], _, _ = strings.Cut(line, " ")
		if strings.HasSuffix(line, " missing") {
			ids[i] = ""
		}
	}
	return ids, err
}

// Held returns those of the objects that the repository holds, each once.
func (g Git) Held(ctx context.Context, ids []string) ([]string, error) {
	held, err := g.IDs(ctx, Distinct(ids)...)
	return Distinct(held), err
}

// Distinct returns the ids that are not empty, each once.
func Distinct(ids []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids))), func(id string) bool { return id == "" })
}

// Range returns the input that makes git walk from the tips, as far as the known commits.
func Range(tips, known []string) []string {
	lines := Distinct(tips)
	if len(lines) == 0 {
		return nil
	}
	for _, id := range Distinct(known) {
		lines = append(lines, "^"+id)
	}
	return lines
}

// IsAncestor reports whether the history of the second commit has the first.
func (g Git) IsAncestor(ctx context.Context, ancestor, commit string) (bool, error) {
	if ancestor == commit {
		return true, nil
	}
	err := g.Run(ctx, "merge-base", "--is-ancestor", ancestor, commit)
	if ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// Commit writes a commit, signed only if sign is set. Parents that are empty or repeated are skipped.
func (g Git) Commit(ctx context.Context, tree, message string, sign bool, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	if sign {
		args[1] = "--gpg-sign"
	}
	for i, parent := range parents {
		if parent != "" && !slices.Contains(parents[:i], parent) {
			args = append(args, "-p", parent)
		}
	}
	return g.Ask(ctx, strings.TrimRight(message, "\n")+"\n", args...)
}

// SaveBlob writes the content of a blob to a new file.
func (g Git) SaveBlob(ctx context.Context, id, path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(g.Stream(ctx, nil, file, "cat-file", "blob", "--end-of-options", id), file.Close())
}

// Pack writes the objects of a [Range] to out. It passes over those that a partial clone has not fetched.
func (g Git) Pack(ctx context.Context, out io.Writer, revisions []string, flags ...string) error {
	args := append([]string{"pack-objects", "--quiet", "--stdout", "--revs", "--missing=allow-any", "--delta-base-offset"}, flags...)
	return g.Stream(ctx, strings.NewReader(strings.Join(revisions, "\n")+"\n"), out, args...)
}

// Receive stores the objects of a [Range] from another repository, and then calls refer, which
// makes refs of them. Until it returns, even git gc --prune=now leaves them alone.
func (r *Repo) Receive(ctx context.Context, from Git, revisions []string, refer func() error) error {
	if first, err := from.FeedLines(ctx, revisions, "rev-list", "--objects", "--missing=allow-any", "--max-count=1", "--stdin"); err != nil {
		return err
	} else if len(first) == 0 {
		return refer()
	}
	var report strings.Builder
	err := Pipe(
		func(w io.Writer) error { return from.Pack(ctx, w, revisions) },
		func(pack io.Reader) error { return r.Git.Stream(ctx, pack, &report, "index-pack", "--stdin", "--keep") },
	)
	if err != nil {
		return err
	}
	if name, kept := strings.CutPrefix(strings.TrimSpace(report.String()), "keep\t"); kept {
		defer os.Remove(filepath.Join(r.ObjectDir(), "pack", "pack-"+name+".keep"))
	}
	return refer()
}

// Borrow lets the object directory own read all that is in the others.
func Borrow(own string, others ...string) error {
	return files.Write(filepath.Join(own, "info", "alternates"), filepath.ToSlash(strings.Join(others, "\n"))+"\n")
}

// WithAlternates makes git read further object directories too, as far as they exist.
func (g Git) WithAlternates(dirs ...string) Git {
	var quoted []string
	for _, dir := range dirs {
		if files.Exists(dir) {
			quoted = append(quoted, `"`+escapeValue.Replace(dir)+`"`) // a path may hold the list's separator
		}
	}
	return g.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, string(filepath.ListSeparator)))
}
