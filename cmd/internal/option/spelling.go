package option

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/internal/budget"
	"example.com/runhost/internal/phrase"
)

// Name is an option's name in JSON. As an argument of [Errorf] it is spelled by whoever shows the error.
type Name string

// String returns the flag, so an error that nobody spells suits the command line.
func (n Name) String() string { return "--" + strings.ReplaceAll(string(n), "_", "-") }

// Spelling is how a front end writes a name. Where it is nil or returns "", the name is a flag.
type Spelling func(Name) string

// AsJSON is the spelling of MCP calls and jobs.
func AsJSON(n Name) string { return string(n) }

// AsKey is the spelling of the config file.
func AsKey(n Name) string { return find(func(o Option) bool { return o.Name == n }).Key }

func (s Spelling) spell(n Name) string {
	if s == nil {
		return n.String()
	}
	return cmp.Or(s(n), n.String())
}

// Sprintf is fmt.Sprintf, with each [Name] and each error among args spelled.
func (s Spelling) Sprintf(format string, args ...any) string {
	return s.Message(Errorf(format, args...))
}

// Message returns the text of err, with the options that it carries spelled. It rewrites no text, so
// wrap such an error with [Errorf]: beneath the words of fmt.Errorf its options stay flags.
func (s Spelling) Message(err error) string {
	var causes []error
	switch e := err.(type) { //nolint:errorlint // each link of the chain is visited in turn
	case *phrase.Error:
		args := slices.Clone(e.Args)
		for i, arg := range args {
			switch arg := arg.(type) {
			case Name:
				args[i] = s.spell(arg)
			case budget.Field:
				args[i] = s.spell(cmp.Or(find(func(o Option) bool { return o.start == "budget."+string(arg) }).Name, Name(arg)))
			case error:
				args[i] = errors.New(s.Message(arg))
			}
		}
		return fmt.Errorf(e.Format, args...).Error()
	case *UsageError:
		return s.Message(e.Err)
	case *spelledError:
		return Spelling(func(n Name) string { return cmp.Or(e.spelling(n), s.spell(n)) }).Message(e.err)
	case interface{ Unwrap() error }:
		causes = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = e.Unwrap()
	}
	if plain := errors.Join(causes...); plain == nil || plain.Error() != err.Error() {
		return err.Error()
	}
	// Like errors.Join, this wrapper has no words of its own.
	lines := make([]string, len(causes))
	for i, cause := range causes {
		lines[i] = s.Message(cause)
	}
	return strings.Join(lines, "\n")
}

// Errorf is fmt.Errorf for a message that has a [Name] among its args, or an error that may carry one.
func Errorf(format string, args ...any) error { return phrase.Errorf(format, args...) }

type spelledError struct {
	err      error
	spelling Spelling
}

func (e *spelledError) Error() string { return e.spelling.Message(e.err) }
func (e *spelledError) Unwrap() error { return e.err }

// Spelled fixes how err's options are spelled. Where spelling returns "", whoever shows the error still decides.
func Spelled(err error, spelling Spelling) error {
	if err == nil {
		return nil
	}
	return &spelledError{err, spelling}
}

// UsageError is a mistake in what the user asked for or wrote, and says how to correct it.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return Spelling(nil).Message(e.Err) }
func (e *UsageError) Unwrap() error { return e.Err }

// Usagef is [Errorf] for a [*UsageError].
func Usagef(format string, args ...any) error { return &UsageError{Errorf(format, args...)} }
