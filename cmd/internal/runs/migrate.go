package runs

import (
	"context"

	"example.com/runhost/cmd/internal/journal"
)

// awaitsMigration holds for a run of the first release that has a workspace, once it has ended.
func awaitsMigration(s journal.State) bool {
	return s.Checkpoints == "" && !s.WorkspaceRemoved && !s.Live()
}

// migrate brings such a run to today's layout, once. The caller holds the lock.
func (r *Run) migrate(ctx context.Context, run journal.Run) error {
	if !awaitsMigration(run.State) || r.checkHome(run) != nil { // a copy's workspace belongs to the original
		return nil
	}
	old := run.Created.Workspace
	migrated, err := old.Migrate(ctx, r.placeFor(run.Folder, old.Isolation).Store, r.env)
	if err != nil {
		return cannotWrite(err)
	}
	if err := r.record(journal.WorkspaceMigrated{Workspace: migrated}); err != nil {
		return err
	}
	return r.shield()
}
