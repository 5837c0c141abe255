package checkpoint

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/host/files"
	"example.com/runhost/host/git"
)

// ignoredPrefix is the folder of a checkpoint's Tree that holds the work which git ignores.
const ignoredPrefix = ".contractor-ignored/"

// IsIgnoredWork reports whether a path of a checkpoint's Tree stands for a file that git ignores.
func IsIgnoredWork(name string) bool { return strings.HasPrefix(name, ignoredPrefix) }

// workIn turns the tree that is on disk into the tree to deliver, and returns it with its [Record.Line].
//
// They differ when HEAD has left the run's line of work, as for an older branch. Git has then taken
// files away that the agent never deleted. So the agent's changes to the commit that it went to are
// made anew on the end of that line.
func (sc *scan) workIn(ctx context.Context, onDisk string, at position) (tree, line string, err error) {
	tree = onDisk
	anchors, err := sc.leftBehind(ctx, at)
	if err != nil || len(anchors) == 0 && len(sc.ignored) == 0 {
		return tree, "", err
	}
	scratch, err := sc.newScratch(sc.work, sc.objects())
	if err != nil {
		return "", "", err
	}
	defer scratch.Close()
	for _, anchor := range anchors {
		carried, err := sc.carry(ctx, scratch, tree, anchor, at)
		if err != nil {
			return "", "", err
		}
		if carried != tree {
			tree, line = carried, cmp.Or(line, anchor)
		}
	}
	if len(sc.ignored) > 0 {
		tree, err = sc.setIgnoredApart(ctx, scratch, tree)
	}
	return tree, line, err
}

// leftBehind returns the ends of the run's line of work that HEAD does not build on: the tip of the
// branch that the run began on, and its first commit if that branch has lost it.
func (sc *scan) leftBehind(ctx context.Context, at position) (anchors []string, err error) {
	if sc.Kind == Lent || at.head == "" {
		return nil, nil
	}
	for _, anchor := range slices.Compact([]string{at.line, sc.progress.Base.Head}) {
		held := anchor == "" || sc.first
		for _, tip := range append([]string{at.head}, anchors...) {
			if !held {
				if held, err = sc.raw.IsAncestor(ctx, anchor, tip); err != nil {
					return nil, err
				}
			}
		}
		if !held {
			anchors = append(anchors, anchor)
		}
	}
	return anchors, nil
}

// forkPoint returns the latest commit below HEAD that the agent has not made, or "" if there is none.
func (sc *scan) forkPoint(ctx context.Context, head, anchor string) (string, error) {
	start, _ := sc.StartRefs() // locate has read them
	known, err := sc.raw.Held(ctx, append(start.Refs.IDs(git.Heads, git.Tags, git.Remotes), anchor))
	if err != nil {
		return "", err
	}
	own, err := sc.raw.FeedLines(ctx, git.Range([]string{head}, known), "rev-list", "--first-parent", "--parents", "--stdin")
	if err != nil || len(own) == 0 {
		return head, err
	}
	return append(strings.Fields(own[len(own)-1]), "")[1], nil
}

// carry returns tree with the changes from the fork point to anchor.
func (sc *scan) carry(ctx context.Context, scratch *Scratch, tree, anchor string, at position) (string, error) {
	fork, err := sc.forkPoint(ctx, at.head, anchor)
	if err == nil && fork == "" { // an orphan branch
		fork, err = sc.raw.Text(ctx, "hash-object", "-t", "tree", "-w", "--stdin")
	}
	if err != nil {
		return "", err
	}
	merges, err := sc.threeWays(ctx, scratch, fork, anchor, tree)
	if err != nil {
		return "", err
	}
	// On its own branch, the agent may have amended, squashed or rebased those commits. Then their
	// changes are mostly still there, and one that is missing was taken out on purpose.
	kept := len(slices.DeleteFunc(slices.Clone(merges), func(m threeWay) bool { return m.disk != m.line }))
	lost := len(slices.DeleteFunc(slices.Clone(merges), func(m threeWay) bool { return m.disk != m.fork }))
	if cmp.Or(at.line, at.head) == at.head && (kept > lost || lost == 0) {
		return tree, nil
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

// threeWay is a file at the fork point, at the end of the line of work and on disk, all in the store's form.
type threeWay struct {
	path             string
	fork, line, disk git.Object
}

// threeWays returns each file that differs between fork and anchor.
func (sc *scan) threeWays(ctx context.Context, scratch *Scratch, fork, anchor, tree string) ([]threeWay, error) {
	base := sc.progress.Base
	var between, agents, sinceStart git.Edits
	for _, diff := range []struct {
		into     *git.Edits
		from, to string
	}{{&between, fork, anchor}, {&agents, fork, tree}, {&sinceStart, cmp.Or(base.Head, fork), anchor}} {
		var err error
		if *diff.into, err = sc.raw.Edits(ctx, diff.from, diff.to); err != nil {
			return nil, err
		}
	}
	between = slices.DeleteFunc(between, func(e git.Edit) bool {
		return e.Old.Mode == git.GitlinkMode || e.New.Mode == git.GitlinkMode || sc.foreign.excludes(e.Path)
	})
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

// setIgnoredApart moves the work that git ignores below ignoredPrefix, so that a patch and a branch can tell it from the rest.
func (sc *scan) setIgnoredApart(ctx context.Context, scratch *Scratch, tree string) (string, error) {
	edits, err := sc.raw.Edits(ctx, sc.progress.Base.Tree, tree)
	if err != nil {
		return "", err
	}
	ignored := files.Set(sc.ignored)
	var entries git.Entries
	for _, e := range edits {
		if ignored[e.Path] {
			entries = append(entries, git.Entry{Object: e.Old, Path: e.Path}, git.Entry{Object: e.New, Path: ignoredPrefix + e.Path})
		}
	}
	return scratch.edit(ctx, tree, entries)
}

// joinIgnored undoes setIgnoredApart on the edits between two trees. It also returns the paths that are ignored on either side.
func joinIgnored(edits git.Edits) (joined git.Edits, ignored map[string]bool) {
	ignored = map[string]bool{}
	places := map[string]int{}
	for _, e := range edits {
		name, isIgnored := strings.CutPrefix(e.Path, ignoredPrefix)
		ignored[name] = ignored[name] || isIgnored
		switch i, twice := places[name]; {
		case !twice:
			places[name], joined = len(joined), append(joined, git.Edit{Path: name, Old: e.Old, New: e.New})
		case e.Old.Present():
			joined[i].Old = e.Old
		default:
			joined[i].New = e.New
		}
	}
	return slices.DeleteFunc(joined, func(e git.Edit) bool { return e.Old == e.New }), ignored
}
