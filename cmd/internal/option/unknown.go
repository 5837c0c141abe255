package option

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"example.com/runhost/internal/clip"
)

// Quote shows what the user gave, shortened, and with no control character.
func Quote(text string) string {
	const longest = 60
	return fmt.Sprintf("%q", clip.Text(text, longest))
}

// Unknown refuses a name, with the known one that was most likely meant, or else with all of them.
func Unknown(kind, name string, known []string) error {
	if meant := Closest(name, known); meant != "" {
		return Usagef("unknown %s %s; did you mean %q?", kind, Quote(name), meant)
	}
	return Usagef("unknown %s %s; choose from %s", kind, Quote(name), strings.Join(known, ", "))
}

// Closest returns the known name that was most likely meant, or "" if none is near.
func Closest(name string, known []string) string {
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
	if i := slices.IndexFunc(known, func(candidate string) bool { return strings.HasPrefix(candidate, name) }); meant == "" && i >= 0 && len(name) > 1 {
		return known[i]
	}
	return meant
}
