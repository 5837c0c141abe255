package checkpoint

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/internal/git"
)

// carry returns tree with the changes from the fork point to anchor.
func (sc *scan) carry(ctx context.Context, scratch *Scratch, tree, anchor string, at position) (string, error) {
	fork, err := sc.forkPoint(ctx, at, anchor)
	if err == nil && at.moves.broughtIn(fork) { // as by git pull --rebase, and then it stays as a merge's commits do
		fork, err = sc.raw.Lookup(ctx, "merge-base", fork, anchor)
	}
	if err != nil {
		return "", err
	}
	between, err := sc.notTakenOver(ctx, fork, anchor, at.head)
	if err != nil {
		return "", err
	}
	merges, err := sc.threeWays(ctx, scratch, between, tree)
	if err != nil {
		return "", err
	}
	var entries git.Entries
	for _, m := range merges {
		merged, err := scratch.merge(ctx, m)
		if err != nil {
			return "", err
		}
		if merged != m.disk {
			entries = append(entries, git.Entry{Object: merged, Path: m.path})
		}
	}
	return scratch.edit(ctx, tree, entries)
}

// A span is the edits between two commits.
type span struct {
	fork, anchor string
	edits        git.Edits
}

// notTakenOver returns the edits from fork to anchor, but for those that a commit below head has made
// too, as in a squash or a rebase. What the agent does to such a file afterwards is its own work.
func (sc *scan) notTakenOver(ctx context.Context, fork, anchor, head string) (s span, err error) {
	commits, err := sc.raw.FeedLines(ctx, git.Range([]string{head}, []string{fork}), "rev-list", "--first-parent", "--stdin")
	if err == nil && fork == "" { // an orphan branch
		fork, err = sc.emptyTree(ctx)
	}
	if err != nil {
		return s, err
	}
	records, err := sc.raw.Ask(ctx, strings.Join(commits, "\n")+"\n", "diff-tree", "--stdin", "--root", "--no-commit-id", "-r", "-z", "--no-renames")
	if err != nil {
		return s, err
	}
	written := map[git.Entry]bool{}
	for fields := strings.Split(records, "\x00"); len(fields) > 1; fields = fields[2:] {
		e := git.ParseEdit(fields[0], fields[1])
		written[git.Entry{Object: e.New, Path: e.Path}] = true
	}
	edits, err := sc.raw.Edits(ctx, fork, anchor)
	return span{fork, anchor, slices.DeleteFunc(edits, func(e git.Edit) bool {
		return written[git.Entry{Object: e.New, Path: e.Path}] || sc.foreign.excludes(e.Path)
	})}, err
}

// threeWay is a file at the fork point, at the end of the line of work and on disk, all in the store's form.
type threeWay struct {
	path             string
	fork, line, disk git.Object
}

// threeWays returns each file of a span.
func (sc *scan) threeWays(ctx context.Context, scratch *Scratch, s span, tree string) ([]threeWay, error) {
	base, fork, anchor := sc.progress.Base, s.fork, s.anchor
	agents, agentsErr := sc.raw.Edits(ctx, fork, tree)
	sinceStart, err := sc.raw.Edits(ctx, cmp.Or(base.Head, fork), anchor)
	if err := cmp.Or(agentsErr, err); err != nil {
		return nil, err
	}
	between := slices.DeleteFunc(slices.Clone(s.edits), isGitlink)
	onDisk, committed := agents.ByPath(), sinceStart.ByPath()
	atFork, forkErr := scratch.storeForms(ctx, fork, keep(between.Reversed(), onDisk))
	atAnchor, anchorErr := scratch.storeForms(ctx, anchor, keep(between, committed))
	asAtBase, baseErr := sc.baseForms(ctx, base)
	if err := cmp.Or(forkErr, anchorErr, baseErr); err != nil {
		return nil, err
	}
	merges := make([]threeWay, len(between))
	for i, e := range between {
		line, _ := asAtBase(e.Path, e.New)
		merges[i] = threeWay{
			path: e.Path, fork: cmp.Or(atFork[e.Path], e.Old), line: cmp.Or(atAnchor[e.Path], line), disk: cmp.Or(onDisk[e.Path].New, e.Old),
		}
	}
	for _, link := range slices.DeleteFunc(s.edits, func(e git.Edit) bool { return !isGitlink(e) }) {
		inner, err := sc.filesBehind(ctx, link)
		if err != nil {
			return nil, err
		}
		for _, e := range inner { // no commit of the top repository has them, so each one on disk is among the agent's edits
			merges = append(merges, threeWay{path: e.Path, fork: e.Old, line: e.New, disk: cmp.Or(onDisk[e.Path].New, e.New.Absent())})
		}
	}
	return merges, nil
}

// keep returns the files that the edits write, and that are among the others.
func keep(edits git.Edits, others map[string]git.Edit) []string {
	return slices.DeleteFunc(edits.Written(), func(name string) bool { return others[name].Path == "" })
}

// merge decides on one file. Where the two sides conflict, the agent's wins.
func (s *Scratch) merge(ctx context.Context, m threeWay) (git.Object, error) {
	isFile := func(o git.Object) bool { return o.IsBlob() && o.Mode != git.SymlinkMode }
	switch {
	case m.disk == m.fork:
		return m.line, nil
	case m.disk == m.line || !isFile(m.disk) || !isFile(m.line) || !isFile(m.fork):
		return m.disk, nil
	}
	paths := []string{filepath.Join(s.dir, "line"), filepath.Join(s.dir, "fork"), filepath.Join(s.dir, "disk")}
	for i, o := range []git.Object{m.line, m.fork, m.disk} {
		if err := s.Git.SaveBlob(ctx, o.ID, paths[i]); err != nil {
			return m.disk, err
		}
		if info, err := os.Stat(paths[i]); err != nil || info.Size() > MaxFile {
			return m.disk, err
		}
	}
	if err := s.Git.Run(ctx, append([]string{"merge-file", "--quiet", "--theirs"}, paths...)...); err != nil {
		return m.disk, ctx.Err() // a binary file
	}
	id, err := s.Git.Text(ctx, "hash-object", "-w", "--no-filters", "--", paths[0])
	return git.Object{Mode: m.disk.Mode, ID: id}, err
}
