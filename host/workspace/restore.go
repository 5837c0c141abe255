package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
)

// Restore puts back the files of a checkpoint, and deletes those added since.
// Ignored files, HEAD and the checkout's index stay as they are.
// What it undoes may be a person's edit, so a private ref keeps it.
func (t *Tracker) Restore(ctx context.Context, cp Checkpoint) error {
	if err := checkRevisions(cp.Tree); err != nil {
		return err
	}
	err := t.locked(ctx, func() error {
		if err := t.restoreIgnoreRules(ctx, cp.Tree); err != nil {
			return err
		}
		current, edits, err := t.editsTo(ctx, cp.Tree)
		if err != nil || len(edits) == 0 {
			return err
		}
		if err := t.keepUndone(ctx, current); err != nil {
			return err
		}
		if err := t.raw.run(ctx, "read-tree", "--reset", "-u", cp.Tree); err != nil {
			return err
		}
		return t.smudge(ctx, edits.written())
	})
	if err != nil {
		return fmt.Errorf("restore %s: %w", t.root, err)
	}
	return nil
}

// editsTo scans the folder, and returns its tree and what would turn that into tree.
func (t *Tracker) editsTo(ctx context.Context, tree string) (current string, all edits, err error) {
	if current, err = t.scan(ctx); err == nil && current != tree {
		all, err = t.raw.edits(ctx, current, tree)
	}
	return current, all, err
}

// keepUndone has a chain of its own, so that no bundle carries what a check has built.
func (t *Tracker) keepUndone(ctx context.Context, tree string) error {
	ref := path.Join(path.Dir(t.ref), "undone")
	_ = os.Remove(filepath.Join(t.commonDir(), ref+".lock")) // as in locked
	previous, err := t.native.lookup(ctx, "rev-parse", "--quiet", "--verify", ref)
	if err != nil {
		return err
	}
	commit, err := t.raw.commit(ctx, tree, "Before a checkpoint was restored", previous)
	if err != nil {
		return err
	}
	return t.native.run(ctx, "update-ref", ref, commit)
}

// restoreIgnoreRules comes first: while a .gitignore is missing or changed, the
// files that it protected look like additions, and would be deleted.
func (t *Tracker) restoreIgnoreRules(ctx context.Context, tree string) error {
	_, all, err := t.editsTo(ctx, tree)
	if err != nil {
		return err
	}
	var rules edits
	for _, e := range all {
		if !isIgnoreFile(e.path) {
			continue
		}
		if !e.new.present() {
			if err := removeIfPresent(filepath.Join(t.root, e.path)); err != nil {
				return err
			}
		}
		rules = append(rules, e)
	}
	if len(rules) == 0 {
		return nil
	}
	if err := t.raw.setEntries(ctx, rules.newEntries()); err != nil {
		return err
	}
	if _, err := t.raw.feed(ctx, rules.written(), "checkout-index", "--force", "-u", "-z", "--stdin"); err != nil {
		return err
	}
	return t.dropIgnored(ctx)
}

// smudge writes once more, through their filter, those of the files that have one.
func (t *Tracker) smudge(ctx context.Context, names []string) error {
	_, filtered, err := t.splitFiltered(ctx, names)
	if err != nil {
		return err
	}
	for _, name := range filtered {
		if err := removeIfPresent(filepath.Join(t.root, name)); err != nil {
			return err
		}
	}
	_, err = t.native.feed(ctx, filtered, "checkout-index", "--force", "-u", "-z", "--stdin")
	return err
}
