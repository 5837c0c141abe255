package config

import (
	"os"
	"path/filepath"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness"
)

// IsInsideRun reports whether env is that of an agent.
func IsInsideRun(env []string) bool { return getenv(env, harness.RunDirVariable) != "" }

// RefuseNested returns an [*option.UsageError] if env is that of an agent whose run allows no other inside it.
func RefuseNested(env []string) error {
	if !IsInsideRun(env) {
		return nil
	}
	dir := getenv(env, harness.RunDirVariable)
	if _, err := os.Stat(filepath.Join(dir, harness.AllowNestedFile)); err == nil {
		return nil
	}
	return option.Usagef("this is inside the run at %q, and another run would spend outside its budget; do the work in this one. "+
		"Only the user can allow more, by giving %s to the outer run", dir, option.Name("allow_nested"))
}
