package workspace

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// drafts lists the files and folders in which the user's checkout differs from its HEAD.
func (p *private) drafts(ctx context.Context, theirs git.Entries, found status) ([]string, error) {
	overlooked, err := p.overlooked(ctx, theirs)
	if err != nil {
		return nil, err
	}
	drafts := slices.Concat(found.uncommitted, overlooked)
	if p.w.Isolation == Snapshot {
		// Git status also hides empty folders, and modes where it was told not to trust them.
		more, err := p.from.Git.List(ctx, "ls-files", "-z", "--others", "--directory", "--exclude-standard")
		if err == nil && p.settings.Get("core.filemode") != "" && !p.settings.Bool("core.filemode") {
			drafts = append(drafts, more...)
			more, err = p.from.Git.TrustModes().List(ctx, "diff-files", "-z", "--name-only")
		}
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, more...)
	}
	for i := range drafts {
		drafts[i] = strings.TrimSuffix(drafts[i], "/")
	}
	return slices.Compact(slices.Sorted(slices.Values(drafts))), nil
}

// overlooked lists the edits that git status hides, in files marked skip-worktree or assume-unchanged.
func (p *private) overlooked(ctx context.Context, theirs git.Entries) ([]string, error) {
	marked := slices.DeleteFunc(slices.Clone(theirs), func(e git.Entry) bool {
		return e.Tag == 'H' || e.Tag == 'M' || !e.IsBlob() || !files.Exists(p.source(e.Path))
	})
	if len(marked) == 0 {
		return nil, nil
	}
	// In an index of their own they have no marks.
	index := filepath.Join(p.GitDir, "contractor-index")
	defer os.Remove(index)
	g := p.from.Git.WithIndex(index).WithConfig("core.sparseCheckout=false")
	if err := g.SetEntries(ctx, marked); err != nil {
		return nil, err
	}
	return g.List(ctx, "ls-files", "-z", "--modified")
}

// addDrafts makes the checkout and its index have the user's version of the drafts. It leaves their submodules alone.
func (p *private) addDrafts(ctx context.Context, drafts, ignored []string, theirs git.Entries) error {
	submodules := map[string]bool{}
	for _, e := range theirs {
		if e.Mode == git.GitlinkMode && files.IsDir(p.source(e.Path)) {
			submodules[e.Path] = true
		}
	}
	drafts = slices.DeleteFunc(drafts, func(name string) bool { return submodules[name] || files.HasSegment(name, files.StateDir) })
	if p.from != nil {
		for _, name := range drafts {
			if err := p.vacate(name); err != nil {
				return err
			}
		}
		if err := p.updateIndex(func(g git.Git) error { return g.RemoveEntries(ctx, drafts) }); err != nil {
			return err
		}
	}
	copied, err := p.copyProject(ctx, p.fromTop(drafts), p.fromTop(ignored))
	if err != nil {
		return err
	}
	for i := range copied {
		copied[i], _ = files.Within(p.name, copied[i])
	}
	return p.updateIndex(func(g git.Git) error {
		// One pack is much cheaper to write than an object file for each file.
		return g.WithConfig("core.bigFileThreshold=1", "pack.compression=1").AddFiles(ctx, copied)
	})
}

func (p *private) fromTop(names []string) []string {
	full := make([]string, len(names))
	for i, name := range names {
		full[i] = path.Join(p.name, name)
	}
	return full
}

// vacate removes what the checkout has put at name, and the folders above it that the user no longer has.
func (p *private) vacate(name string) error {
	if !files.LeadsThroughFolders(p.Root, name) {
		return nil
	}
	if err := files.RemoveTree(filepath.Join(p.Root, name)); err != nil {
		return err
	}
	for _, dir := range slices.Backward(slices.Collect(files.Parents(name))) {
		if files.IsDir(p.source(dir)) || os.Remove(filepath.Join(p.Root, dir)) != nil {
			break
		}
	}
	return nil
}

func (p *private) writeTree(ctx context.Context) (tree string, err error) {
	err = p.updateIndex(func(g git.Git) (err error) {
		tree, err = g.WriteTree(ctx)
		return err
	})
	return tree, err
}

// commitBaseline commits the index on the run's branch.
func (p *private) commitBaseline(ctx context.Context) (string, error) {
	tree, err := p.writeTree(ctx)
	if err != nil {
		return "", err
	}
	baseline, err := p.Git.Commit(ctx, tree, "Baseline: the folder as the run found it", false, p.w.SourceHead)
	if err != nil {
		return "", err
	}
	p.refs.Refs[p.refs.Current] = baseline
	return baseline, p.setRefs(baseline)
}
