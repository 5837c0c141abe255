// Package version says which release the running program was built from.
package version

import "runtime/debug"

// release is set by the linker in packaged builds.
var release string

// String returns the release, or the version that the Go toolchain derived from git, or "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
