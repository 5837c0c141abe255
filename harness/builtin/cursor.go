package builtin

import (
	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/cursor"
)

// HookFile is a file of a checkout whose commands Cursor runs unasked.
type HookFile = cursor.HookFile

// CursorHooks lists those that a Cursor in dir would read.
func CursorHooks(dir string) []HookFile { return cursor.Hooks(dir) }

// Cursor returns a Cursor that starts beside the hook files that trusts accepts. The one of [Registry] accepts none.
func Cursor(trusts func(HookFile) bool) harness.Harness { return cursor.Harness{Trusts: trusts} }
