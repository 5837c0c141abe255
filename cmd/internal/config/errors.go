package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// UsageError is a mistake in what the user asked for or wrote, and says how to mend it.
// It names options as flags.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// InJSON returns the message for a caller who gave the options as JSON: --token-budget
// becomes token_budget.
func (e *UsageError) InJSON() string {
	options := new(Request).Options()
	return regexp.MustCompile(`--[a-z-]+`).ReplaceAllStringFunc(e.Error(), func(flag string) string {
		if i := slices.IndexFunc(options, func(o Option) bool { return "--"+o.Flag == flag }); i >= 0 {
			return options[i].Name
		}
		return flag
	})
}

// Usagef formats a [*UsageError].
func Usagef(format string, args ...any) error { return &UsageError{fmt.Errorf(format, args...)} }

// quote shows what the user gave, shortened, and with no control character.
func quote(text string) string {
	const longest = 60
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}

// unknown refuses a name, with the known one that was most likely meant, or else with all of them.
func unknown(kind, name string, known []string) error {
	if meant := closest(name, known); meant != "" {
		return Usagef("unknown %s %s; did you mean %q?", kind, quote(name), meant)
	}
	return Usagef("unknown %s %s; choose from %s", kind, quote(name), strings.Join(known, ", "))
}

func closest(name string, known []string) string {
	const longestName = 128
	if len(name) > longestName {
		return ""
	}
	plain := strings.NewReplacer("_", "", "-", "")
	name = plain.Replace(strings.ToLower(name))
	meant, least := "", max(utf8.RuneCountInString(name)/3, 2)+1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(name, plain.Replace(strings.ToLower(candidate)))
		if distance < min(least, len(candidate)) { // any short name is two edits from "pi"
			meant, least = candidate, distance
		}
	}
	return meant
}
