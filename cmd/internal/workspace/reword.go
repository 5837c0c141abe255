package workspace

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
)

var (
	// These find the rest of a longer name on either side of a path. A full stop may also end a sentence.
	nameBefore = regexp.MustCompile(`[\pL\pN_.~-]$`)
	nameAfter  = regexp.MustCompile(`^\.*[\pL\pN_~+@-]`)
)

// Reword makes the paths in a text that lead into the user's folder name the workspace's copy. It knows
// that folder by its real path, by those in dir and PWD, and by ~. The run's own files have no copy.
func (w Workspace) Reword(text, dir string, env []string) string {
	if w.Isolation == None || w.Source == "" {
		return text
	}
	current, home := proc.Getenv(env, "PWD"), proc.Getenv(env, "HOME")
	var spellings []string
	for _, path := range []string{w.Source, dir, current} {
		top, ok := w.sourceIn(path)
		if !ok {
			continue
		}
		spellings = append(spellings, regexp.QuoteMeta(top), regexp.QuoteMeta(strings.ReplaceAll(top, " ", `\ `)))
		if name, inside := files.Within(home, top); inside && home != "" && name != "." {
			spellings = append(spellings, regexp.QuoteMeta("~/"+name), regexp.QuoteMeta("$HOME/"+name))
		}
	}
	pattern, err := regexp.Compile(strings.Join(spellings, "|"))
	if err != nil || len(spellings) == 0 {
		return text
	}
	pattern.Longest()
	var reworded strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		before, after := text[max(at[0]-utf8.UTFMax, 0):at[0]], text[at[1]:]
		own := strings.HasPrefix(after, string(filepath.Separator)+files.StateDir) || strings.HasPrefix(text[at[0]:], w.Root)
		if !own && !nameBefore.MatchString(before) && !nameAfter.MatchString(after) {
			reworded.WriteString(text[done:at[0]] + w.Root)
			done = at[1]
		}
	}
	return reworded.String() + text[done:]
}
