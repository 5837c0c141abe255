package budget

import (
	"fmt"
	"slices"
)

// Field is a member of a Start's budget, by its name in JSON.
type Field string

// FieldError is a mistake in a budget. It keeps the fields apart from its words, because a front end
// may know them by other names.
type FieldError struct {
	format string
	args   []any
}

func refuse(format string, args ...any) error { return &FieldError{format, args} }

func (e *FieldError) Error() string { return fmt.Sprintf(e.format, e.args...) }

// Explain returns the message, with each field as spell names it.
func (e *FieldError) Explain(spell func(Field) string) string {
	args := slices.Clone(e.args)
	for i, arg := range args {
		if field, ok := arg.(Field); ok {
			args[i] = spell(field)
		}
	}
	return fmt.Sprintf(e.format, args...)
}
