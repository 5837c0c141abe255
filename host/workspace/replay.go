package workspace

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
)

// replay turns states of the workspace into commits of the user's repository.
// It adds the changed files as the user would, so that the repository's line
// endings and filters apply.
type replay struct {
	w          Workspace
	from       *scratch
	target     git      // the user's repository, with an index of its own
	submodules []string // their files stay out
	state      string   // the workspace's tree that result.Commit stands for
	tree       string   // the tree of result.Commit
	result     Branched
}

func (r *replay) run(ctx context.Context, cfg BranchConfig) error {
	start, state := cfg.Checkpoint.Head, ""
	if r.w.Isolation == Snapshot {
		start, state = r.w.SourceHead, r.w.Base.Tree
	}
	if err := r.begin(ctx, start, state); err != nil {
		return err
	}
	original := r.tree
	if r.w.Isolation == Snapshot && cfg.Checkpoint.Head != "" {
		if err := r.copyCommits(ctx, cfg.Checkpoint.Head); err != nil {
			return err
		}
	}
	committed := r.tree
	if err := r.advance(ctx, cfg.Checkpoint.Tree); err != nil {
		return err
	}
	if r.tree != committed || r.result.Commit == "" {
		if err := r.commit(ctx, r.target, cmp.Or(cfg.Message, "Add the agent's uncommitted work")); err != nil {
			return err
		}
	}
	return r.account(ctx, original, cfg.Checkpoint.Tree)
}

// begin starts at a commit, or at none. An empty state means the commit's own tree.
func (r *replay) begin(ctx context.Context, start, state string) error {
	err := r.target.run(ctx, "read-tree", cmp.Or(start, "--empty"))
	if err != nil {
		return err
	}
	if r.tree, err = r.target.writeTree(ctx); err != nil {
		return err
	}
	r.result.Commit, r.state = start, cmp.Or(state, r.tree)
	entries, err := r.target.indexEntries(ctx)
	if err != nil {
		return err
	}
	// A gitlink that .gitmodules lacks is a repository which git add came across. Its files take its place.
	var declared string
	if slices.ContainsFunc(entries, func(e indexEntry) bool { return e.path == ".gitmodules" }) {
		declared, err = r.target.lookup(ctx, "config", "-z", "--blob", ":.gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	}
	for _, e := range entries {
		if e.mode == gitlinkMode && strings.Contains(declared, "\n"+e.path+"\x00") {
			r.submodules = append(r.submodules, e.path)
		}
	}
	return err
}

// copyCommits replays the agent's commits with their authors and messages. A merge becomes an ordinary commit.
func (r *replay) copyCommits(ctx context.Context, head string) error {
	const fields = 5
	records, err := r.from.native.list(ctx, "log", "-z", "--first-parent", "--reverse", "--no-show-signature", "--encoding=UTF-8",
		"--format=%T%x00%an%x00%ae%x00%aI%x00%B", "--end-of-options", r.w.Base.Head+".."+head, "--")
	if err != nil {
		return err
	}
	for c := range slices.Chunk(records, fields) {
		if err := r.advance(ctx, c[0]); err != nil {
			return err
		}
		author := r.target.withEnv("GIT_AUTHOR_NAME="+c[1], "GIT_AUTHOR_EMAIL="+c[2], "GIT_AUTHOR_DATE="+c[3])
		if err := r.commit(ctx, author, c[4]); err != nil {
			return err
		}
	}
	return nil
}

func (r *replay) commit(ctx context.Context, as git, message string) (err error) {
	r.result.Commit, err = as.commit(ctx, r.tree, message, r.result.Commit)
	return err
}

// advance brings the target's index to the given state of the workspace.
func (r *replay) advance(ctx context.Context, state string) error {
	changed, err := r.from.raw.edits(ctx, r.state, state)
	if err != nil {
		return err
	}
	var written, removed []string
	for _, e := range changed {
		switch {
		case below(e.path, r.submodules) || r.from.tracker.excluded.covers(e.path):
		case e.new.present() && e.new.mode != gitlinkMode:
			written = append(written, e.path)
		default:
			removed = append(removed, e.path)
		}
	}
	dir, err := r.export(ctx, state, written)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := r.target.removeEntries(ctx, removed); err != nil {
		return err
	}
	if err := r.target.withWorkTree(dir).trustModes().addFiles(ctx, written); err != nil {
		return err
	}
	r.state = state
	r.tree, err = r.target.writeTree(ctx)
	return err
}

// export writes files of a state to a new folder, as they were on disk.
func (r *replay) export(ctx context.Context, state string, names []string) (string, error) {
	tree, err := r.from.load(ctx, state, names)
	if err != nil {
		return "", err
	}
	if err := r.from.raw.run(ctx, "read-tree", tree); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(r.from.dir, "files-")
	if err != nil {
		return "", err
	}
	return dir, r.from.raw.export(ctx, names, dir)
}

// account finds the files for which the branch holds more, or less, than the agent's change.
func (r *replay) account(ctx context.Context, original, final string) error {
	changed, err := r.from.raw.edits(ctx, r.w.Base.Tree, final)
	if err != nil {
		return err
	}
	var names []string
	for _, e := range changed {
		if below(e.path, r.submodules) {
			r.result.Skipped = append(r.result.Skipped, e.path)
		} else {
			names = append(names, e.path)
		}
	}
	if r.w.Isolation != Snapshot {
		return nil
	}
	// Going back to the base shows in which of those files it differed from the user's commit.
	if err := r.advance(ctx, r.w.Base.Tree); err != nil {
		return err
	}
	differing, err := r.target.edits(ctx, original, r.tree)
	touched := setOf(names)
	for _, e := range differing {
		if touched[e.path] {
			r.result.Carried = append(r.result.Carried, e.path)
		}
	}
	return err
}
