package runs

import (
	"context"
	"os"
	"slices"

	"example.com/runhost/cmd/internal/deliver"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/git"
)

// leakList is leaks.json. It says where the run's secrets are, so that a later command can refuse that work without having them.
type leakList struct {
	// Searched is the Attempt up to whose end all work was searched for every secret.
	Searched string         `json:"searched,omitempty"`
	Leaks    []deliver.Leak `json:"leaks"`
}

// knownSecrets returns what this process knows of the run's secrets. store is nil if the checkpoints are gone.
func (r *Run) knownSecrets(ctx context.Context, run journal.Run, store *checkpoint.Store) (known deliver.Secrets, err error) {
	var list leakList
	known.Mask = r.secrets(ctx, run)
	if files.ReadJSON(r.Path(leaksFile), &list) != nil || list.Searched != run.AttemptID || run.Live() {
		known.Unsearched = missingFrom(r.toolsOf(run), run)
	}
	if store != nil {
		known.Forgotten, err = deliver.Search{Git: store.Git(), Workspace: run.Created.Workspace, Mask: known.Mask}.Forgotten(ctx, list.Leaks)
		return known, err
	}
	// Only the patches are left, and the journal says which secrets they have.
	var found []string
	for name := range writtenPatches(run) {
		if patch, err := os.Open(r.Path(name)); err == nil {
			names, _ := known.Mask.Find(patch) // what it misses counts as forgotten
			found = append(found, names...)
			patch.Close()
		}
	}
	known.Forgotten = slices.DeleteFunc(list.Leaks, func(l deliver.Leak) bool {
		return slices.Contains(found, l.Name) || run.Patch != nil && !slices.Contains(run.Patch.Secrets, l.Name)
	})
	return known, nil
}

// noteLeaks searches all checkpoints and refs of a run that has ended, while its secrets are at hand.
func (r *Run) noteLeaks(ctx context.Context, run journal.Run, final finalState, known deliver.Secrets) error {
	ws := run.Created.Workspace
	start, err := final.store.StartRefs()
	if err != nil {
		return err
	}
	leaks, err := deliver.Search{Git: final.store.Git(), Workspace: ws, Mask: known.Mask}.Range(ctx,
		append(final.Refs.IDs(git.Heads, git.Tags), final.Commit), append(start.Refs.IDs(), ws.Base.Commit))
	if err != nil {
		return err
	}
	list := leakList{Leaks: append(leaks, known.Forgotten...)}
	if len(known.Unsearched) == 0 {
		list.Searched = run.AttemptID
	}
	return writeJSON(r.Path(leaksFile), list)
}

// CheckWork returns a [*deliver.SecretError] if the run has put a secret into the checkpoints or trees that tips
// names. What the checkpoint since has is not searched again.
func (r *Run) CheckWork(ctx context.Context, since string, tips ...string) error {
	run, err := r.replay()
	if err != nil {
		return err
	}
	store, err := r.checkpoints(run)
	if err != nil {
		return err
	}
	ws := run.Created.Workspace
	leaks, err := deliver.Search{Git: store.Git(), Workspace: ws, Mask: r.secrets(ctx, run)}.Range(ctx, tips, []string{since, ws.Base.Commit, ws.Base.Tree})
	if len(leaks) > 0 {
		return &deliver.SecretError{Leaks: leaks}
	}
	return err
}
