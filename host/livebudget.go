package host

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"time"

	"example.com/runhost/internal/files"
)

// liveBudgetFile is where, in the checkout, an agent can read what is left.
const liveBudgetFile = ".contractor/live-budget.json"

// A rewrite can take milliseconds, and a command may report usage for every token. So only
// the first few reports of a window are written at once, and the rest together at its end.
const (
	liveWindow      = 250 * time.Millisecond
	writesPerWindow = 8
)

// liveBudget is the owner's record of that file.
type liveBudget struct {
	windowEnds <-chan time.Time // nil while no window is open
	reports    int              // in the open window
	stale      bool             // the file lacks the latest report
	failed     bool             // it could not be written, and that was said
}

// refresh follows a report of usage. Short of a flood, the agent's next tool call
// reads what its last response cost.
func (sp *spending) refresh() {
	live := &sp.live
	if live.windowEnds == nil {
		live.windowEnds, live.reports = time.After(liveWindow), 0
	}
	live.stale = true
	if live.reports++; live.reports <= writesPerWindow {
		sp.publish()
	}
}

// flush writes what a flood left unwritten.
func (sp *spending) flush() {
	sp.live.windowEnds = nil
	if sp.live.stale {
		sp.publish()
	}
}

func (sp *spending) due() <-chan time.Time { return sp.live.windowEnds }

// publish rewrites the file now.
func (sp *spending) publish() {
	live := &sp.live
	live.stale = false
	content, err := json.MarshalIndent(sp.plan.Live(sp.meter.Spend(), sp.cycle()), "", "  ")
	if err == nil {
		err = replaceLiveBudget(sp.a.cfg.Dir, append(content, '\n'))
	}
	if err != nil && !live.failed {
		live.failed = true
		sp.a.notice("the agent cannot see its budget, which still holds: %v", err)
	}
}

// replaceLiveBudget writes through no link that leaves the checkout, where the agent is free to plant one.
func replaceLiveBudget(dir string, content []byte) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	// An agent's `git clean -x` removes the folder.
	if _, err := root.Lstat(files.StateDir + "/.gitignore"); errors.Is(err, fs.ErrNotExist) {
		if err := files.HideStateDir(dir); err != nil {
			return err
		}
	}
	return files.ReplaceIn(root, liveBudgetFile, 0o644, files.Content(content))
}
