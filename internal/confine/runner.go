package confine

import (
	"path/filepath"
	"slices"

	"example.com/runhost/internal/files"
)

// runnerFiles returns what steers the later steps of a GitHub Actions job, which may hold a token: the files
// for outputs and variables, the folder of the steps' scripts, and the code of the actions.
func (p places) runnerFiles() (paths []string) {
	if p.env.Get("GITHUB_ACTIONS") != "true" {
		return nil
	}
	for _, name := range []string{"GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "RUNNER_TEMP", "RUNNER_TOOL_CACHE"} {
		paths = append(paths, p.env.Get(name))
	}
	paths = append(paths, filepath.Join(p.env.Get("RUNNER_TEMP"), "..", "_actions"))
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || !files.Exists(path) })
}
