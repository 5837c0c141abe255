package checkpoint

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// ignoredPrefix is the folder of a checkpoint's Tree that holds the work which git ignores.
const ignoredPrefix = ".contractor-ignored/"

// IsIgnoredWork reports whether a path of a checkpoint's Tree stands for a file that git ignores.
func IsIgnoredWork(name string) bool { return strings.HasPrefix(name, ignoredPrefix) }

// workIn turns the tree that is on disk into the tree to deliver, and returns it with its [Record.Line].
//
// They differ when HEAD has left the run's line of work, as for another branch. Git has then changed
// files that the agent never touched. So the agent's changes to the commit that it went to are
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

// leftBehind returns the ends of the run's line of work that HEAD has left: the tip of the branch
// that the run began on, and its first commit if that branch has lost it.
func (sc *scan) leftBehind(ctx context.Context, at position) (anchors []string, err error) {
	if sc.Kind == Lent || at.head == "" || sc.first {
		return nil, nil
	}
	for _, anchor := range git.Distinct([]string{at.line}) {
		if follows, err := sc.follows(ctx, at, anchor); err != nil {
			return nil, err
		} else if !follows {
			anchors = append(anchors, anchor)
		}
	}
	base := sc.progress.Base.Head
	if base == "" || base == at.line {
		return anchors, nil
	}
	// What an amendment takes out of that commit, it takes out on purpose.
	kept, err := sc.raw.Held(ctx, []string{at.moves.amended(base)})
	var follows bool
	switch successor := append(kept, base)[0]; {
	case err != nil:
	case len(anchors) > 0:
		follows, err = sc.raw.IsAncestor(ctx, successor, at.line)
	default:
		follows, err = sc.follows(ctx, at, successor)
	}
	if !follows {
		anchors = append(anchors, base)
	}
	return anchors, err
}

// follows reports whether HEAD builds on a commit, and has not jumped from there to somebody else's later one.
func (sc *scan) follows(ctx context.Context, at position, commit string) (bool, error) {
	if below, err := sc.raw.IsAncestor(ctx, commit, at.head); err != nil || !below || commit == at.head {
		return below, err
	}
	visited := files.Without(at.moves.visited(), []string{commit})
	if len(visited) == 0 {
		return true, nil
	}
	fork, err := sc.forkPoint(ctx, at, commit)
	if err != nil || !slices.Contains(visited, fork) {
		return true, err
	}
	return sc.raw.IsAncestor(ctx, fork, commit)
}

// forkPoint returns the latest commit below HEAD that the agent has not made, or "" if there is none.
func (sc *scan) forkPoint(ctx context.Context, at position, anchor string) (string, error) {
	// A remote may have the agent's own commits too, so of those only the ones count that HEAD has jumped to.
	visited, err := sc.raw.Held(ctx, at.moves.visited())
	if err != nil {
		return "", err
	}
	local, err := sc.raw.FeedLines(ctx, git.Range(visited, append(at.refs.IDs(git.Remotes), anchor)), "rev-list", "--stdin")
	if err != nil {
		return "", err
	}
	start, _ := sc.StartRefs() // locate has read them
	known, err := sc.raw.Held(ctx, slices.Concat(start.Refs.IDs(git.Heads, git.Tags, git.Remotes), files.Without(visited, local), []string{anchor}))
	if err != nil {
		return "", err
	}
	own, err := sc.raw.FeedLines(ctx, git.Range([]string{at.head}, known), "rev-list", "--first-parent", "--parents", "--stdin")
	if err != nil || len(own) == 0 {
		return at.head, err
	}
	return append(strings.Fields(own[len(own)-1]), "")[1], nil
}

func (s *Store) emptyTree(ctx context.Context) (string, error) {
	return s.raw.Text(ctx, "hash-object", "-t", "tree", "-w", "--stdin")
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
