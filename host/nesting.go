package host

import (
	"os"
	"path/filepath"

	"example.com/runhost/harness"
)

// markNesting tells the runs that an agent starts whether they may go ahead. The answer is a file
// among the run's records, because an agent chooses its own flags and variables.
func markNesting(stateDir string, allowed bool) error {
	path := filepath.Join(stateDir, harness.AllowNestedFile)
	if !allowed {
		return os.RemoveAll(path)
	}
	if err := os.MkdirAll(stateDir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}
