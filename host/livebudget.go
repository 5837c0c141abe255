package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"example.com/runhost/host/workspace"
)

// liveBudgetFile is where, in the checkout, an agent can read what is left.
const liveBudgetFile = ".contractor/live-budget.json"

// publishBudget rewrites the live budget file. It does so before the agent goes on, so that
// the agent's next tool call reads what its last response cost. Owner.
func (a *attempt) publishBudget() {
	sp := a.spending
	content, err := json.MarshalIndent(sp.plan.Live(sp.meter.Spend(), sp.cycle), "", "  ")
	if err == nil {
		err = replaceLiveBudget(a.cfg.Dir, append(content, '\n'))
	}
	if err != nil && !sp.liveFailed {
		sp.liveFailed = true
		a.notice("the agent cannot see its budget, which still holds: %v", err)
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
	if _, err := root.Lstat(".contractor/.gitignore"); errors.Is(err, fs.ErrNotExist) {
		if err := workspace.HideStateDir(dir); err != nil {
			return err
		}
	}
	draft := fmt.Sprintf("%s.%d", liveBudgetFile, os.Getpid())
	_ = root.Remove(draft)
	if err := root.WriteFile(draft, content, 0o644); err != nil {
		return err
	}
	return root.Rename(draft, liveBudgetFile)
}
