//go:build !darwin

package files

import "errors"

// clone is not needed on Linux, where [io.Copy] between files makes a reflink by itself.
func clone(_, _ string) error { return errors.ErrUnsupported }
