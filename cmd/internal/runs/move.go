package runs

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/git"
	"example.com/runhost/protocol"
)

// Savepoint is a moment from which a run can go on elsewhere.
type Savepoint struct {
	Journal    int64                 // the size of the journal
	Checkpoint checkpoint.Checkpoint // the latest that this much of it names; zero before the first
	Cycle      int                   // the checkpoint's
}

// Savepoint returns the latest savepoint. The run may be live.
func (r *Run) Savepoint() (Savepoint, error) {
	fold, err := journal.Open(r.Dir)
	if err != nil {
		return Savepoint{}, err
	}
	for {
		before := fold.Newest()
		info, err := os.Stat(r.Path(journal.File))
		if err != nil {
			return Savepoint{}, err
		}
		if _, err := fold.Advance(nil); err != nil {
			return Savepoint{}, err
		}
		if fold.Newest() == before {
			return Savepoint{info.Size(), checkpointOf(before), before.Cycle}, nil
		}
	}
}

// Remains is what was saved of a run on another machine.
type Remains struct {
	Journal io.Reader // up to a savepoint
	Bundle  string    // the path of a bundle of that savepoint's checkpoint, if it has one

	// Spend is the last total that was heard of the run. What the journal lacks of it is
	// charged to the open cycle, as priced by Rung.
	Spend protocol.Spend
	Rung  protocol.Rung
}

// Restore rebuilds a run from its remains. launch is the run's own, resolved on this machine for a
// fresh clone of the commit that the run began with. [Run.TakeOver] goes on with it.
func (s Store) Restore(ctx context.Context, launch config.Launch, remains Remains) (*Run, error) {
	saved := bufio.NewReader(remains.Journal)
	var first struct {
		Tag string        `json:"_tag"`
		At  protocol.Time `json:"at"`
		journal.Created
	}
	line, err := saved.ReadBytes('\n')
	if err = cmp.Or(err, json.Unmarshal(line, &first)); err != nil {
		return nil, fmt.Errorf("read the saved journal: %w", err)
	}
	if first.ID != filepath.Base(first.ID) || !filepath.IsLocal(first.ID) {
		return nil, errors.New("the saved journal does not begin with a run")
	}
	run := s.run(first.ID)
	lock, err := run.makeDir(ctx)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if err := run.rehouse(ctx, &first.Created, launch); err != nil {
		return nil, err
	}
	err = replaceFile(run.Path(journal.File), func(w io.Writer) error {
		if err := json.NewEncoder(w).Encode(first); err != nil {
			return err
		}
		_, err := io.Copy(w, saved)
		return err
	})
	if err != nil {
		return nil, err
	}
	return run, run.restore(ctx, first.Workspace, remains)
}

// Restart is [Store.Restore] for a run of which only the spend is known. The work begins anew, and that spend stays charged.
func (s Store) Restart(ctx context.Context, launch config.Launch, remains Remains) (*Run, error) {
	first, err := s.Create(ctx, launch, "")
	if err != nil {
		return nil, err
	}
	defer first.lock.Close()
	return first.Run, first.Run.restore(ctx, first.Workspace, remains)
}

// rehouse makes a workspace on this machine, and points the run's first record at it.
func (r *Run) rehouse(ctx context.Context, created *journal.Created, launch config.Launch) (err error) {
	base := created.Workspace.Base.Tree
	created.Folder, created.RunDir = launch.Dir, r.Dir
	if created.Workspace, err = r.isolate(ctx, launch); err != nil {
		return err
	}
	if created.Workspace.Base.Tree != base {
		return errors.New("this machine checks out other files than those that the run began with; " +
			"give git the same line endings and filters on every machine")
	}
	created.Settings, err = json.Marshal(launch)
	return err
}

// restore puts the saved files into the workspace, and closes an Attempt that was left open.
func (r *Run) restore(ctx context.Context, ws workspace.Workspace, remains Remains) error {
	history, err := journal.Replay(r.Dir, nil)
	if err != nil {
		return err
	}
	state := history.State(false)
	if remains.Bundle != "" {
		store, storeErr := ws.Checkpoints(r.env)
		clone, cloneErr := git.Open(ctx, ws.Root, r.env)
		if err := cmp.Or(storeErr, cloneErr); err != nil {
			return err
		}
		if _, err := store.Unbundle(ctx, clone, remains.Bundle, history.Left().Commit); err != nil {
			return err
		}
	}
	if err := r.chargeUnsaved(state, remains); err != nil || state.Status != journal.StatusLost {
		return err
	}
	return r.record(journal.AttemptLost{AttemptID: state.AttemptID})
}

// chargeUnsaved journals what was spent after the savepoint: by its own Attempt, or by a later one that saved nothing.
func (r *Run) chargeUnsaved(state journal.State, remains Remains) error {
	lines := journal.Shortfall(state.Spend, remains.Spend, protocol.LedgerLine{
		Cycle: state.Cycles + 1, Session: state.AttemptID + "/unsaved", Agent: state.Agent, Model: state.Model,
		Source: cmp.Or(remains.Rung, protocol.RungEstimate),
	})
	if len(lines) == 0 {
		return nil
	}
	writer, err := journal.OpenWriter(r.Dir)
	if err != nil {
		return err
	}
	err = protocol.NewWriter(writer.Stream()).Write(protocol.Outbound{
		AttemptID: state.AttemptID, Sequence: 1, SentAt: protocol.Now(),
		Payload: protocol.SessionEvent{Event: protocol.SpendUpdated{Cycle: state.Cycles + 1, Spend: state.Plus(lines...), Lines: lines}},
	})
	return errors.Join(err, writer.Close())
}

// TakeOver returns a Lease on the next Attempt of a run that [Store.Restore] has rebuilt. Unlike Resume it
// runs the setup command again, since no checkpoint holds ignored files, and it lets a run with
// nothing left to spend come to its proper ending.
func (r *Run) TakeOver(ctx context.Context) (*Lease, error) {
	return r.nextLease(ctx, func(l *Lease, _ journal.Run, options protocol.Options) (protocol.Options, error) {
		options.Resume.SetupDone, options.Resume.Session = false, nil
		options.Resume.Course.Plans, options.Resume.Strikes = nil, nil // they were those of the other machine's agents
		// Who pays is this machine's choice, and the paths are its own.
		here := l.launch.Options
		options.Route, options.Review, options.Reserve, options.PassEnv = here.Route, here.Review, here.Reserve, here.PassEnv
		options.Hide, options.AllowWrite = here.Hide, here.AllowWrite
		return options, nil
	})
}
