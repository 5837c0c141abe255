package config

import (
	"fmt"
	"path/filepath"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/confine"
	"example.com/runhost/internal/files"
)

// IsInsideRun reports whether this process, whose environment is env, descends from an agent or a check.
func IsInsideRun(env []string) bool {
	marked, _ := confine.Nesting(env)
	return marked || proc.Getenv(env, harness.RunDirVariable) != ""
}

// RefuseNested returns an [*option.UsageError] if this process is inside a run that allows no other.
func RefuseNested(env []string) error {
	outer := "a run"
	_, forbidden := confine.Nesting(env)
	if dir := proc.Getenv(env, harness.RunDirVariable); dir != "" && !files.Exists(filepath.Join(dir, harness.AllowNestedFile)) {
		outer, forbidden = fmt.Sprintf("the run at %q", dir), true
	}
	if !forbidden {
		return nil
	}
	return option.Usagef("this is inside %s, and another run would spend outside its budget; do the work in this one. "+
		"Only the user can allow more, by giving %s to the outer run", outer, option.Name("allow_nested"))
}
