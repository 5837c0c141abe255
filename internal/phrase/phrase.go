// Package phrase has an error that keeps its arguments apart from its words, so that whoever shows it can spell them.
package phrase

import "fmt"

// Error holds the arguments of a call of fmt.Errorf, and reads and unwraps as its result.
type Error struct {
	Format string
	Args   []any
	plain  error
}

// Errorf is fmt.Errorf for an [*Error].
func Errorf(format string, args ...any) error {
	return &Error{format, args, fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.plain.Error() }
func (e *Error) Unwrap() error { return e.plain }
