package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Setting is one value of git's configuration. Its key is in lower case, but for the subsection.
type Setting struct {
	Key, Value string
	// Own is set if a repository in another place would not get the value: it is in the
	// repository's own files, or in one that is included only under a condition.
	Own bool
}

// Settings is a configuration, in the order in which git reads it.
type Settings []Setting

// Settings returns the configuration in force, in a form that means the same in any other git
// directory: includes are resolved, and what describes this one's layout is left out.
func (g Git) Settings(ctx context.Context) (Settings, error) {
	records, err := g.List(ctx, "config", "--list", "-z", "--show-scope", "--show-origin")
	if err != nil {
		return nil, err
	}
	var all Settings
	var includer string // the file whose conditional include is being read
	conditional := map[string]bool{}
	for record := range slices.Chunk(records, 3) {
		scope, origin := record[0], record[1]
		key, value, hasValue := strings.Cut(record[2], "\n")
		if !hasValue {
			value = "true"
		}
		if origin == includer {
			includer = ""
		}
		if includer == "" && strings.HasPrefix(key, "includeif.") {
			includer = origin
		}
		// A later value of the same key must come along, or the conditional one would outrank it.
		conditional[key] = conditional[key] || includer != ""
		if scope != "command" && !describesLayout(key) {
			all = append(all, Setting{key, g.anchored(key, value), scope == "local" || scope == "worktree" || conditional[key]})
		}
	}
	return all, nil
}

func describesLayout(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	return section == "include" || section == "includeif" || section == "extensions" && key != "extensions.partialclone" ||
		slices.Contains([]string{"core.repositoryformatversion", "core.bare", "core.worktree", "core.fsmonitor", "lfs.storage"}, key)
}

// anchored makes the URL of a remote absolute, if it is a relative path.
func (g Git) anchored(key, value string) string {
	isURL := strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".url") || strings.HasSuffix(key, ".pushurl"))
	if isURL && value != "" && value != "." && !strings.Contains(value, ":") && !strings.HasPrefix(value, "~") && !filepath.IsAbs(value) {
		return filepath.Join(g.dir, value)
	}
	return value
}

// Get returns the last value of a key, or "".
func (all Settings) Get(key string) string {
	for _, s := range slices.Backward(all) {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// Bool reports whether a key is switched on.
func (all Settings) Bool(key string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(all.Get(key)))
}

// Where returns the settings that keep accepts.
func (all Settings) Where(keep func(Setting) bool) Settings {
	return slices.DeleteFunc(slices.Clone(all), func(s Setting) bool { return !keep(s) })
}

// Subsections returns each X for which section.X.name is set, for one of the names.
func (all Settings) Subsections(section string, names ...string) []string {
	var found []string
	for _, s := range all {
		if first, sub, name := s.Parts(); first == section && sub != "" && slices.Contains(names, name) && !slices.Contains(found, sub) {
			found = append(found, sub)
		}
	}
	return found
}

// Parts splits the key. The subsection may be empty.
func (s Setting) Parts() (section, subsection, name string) {
	section, rest, _ := strings.Cut(s.Key, ".")
	at := strings.LastIndexByte(rest, '.')
	return section, rest[:max(at, 0)], rest[at+1:]
}

var escapeValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// String returns the settings as the text of a configuration file.
func (all Settings) String() string {
	var text strings.Builder
	var open string
	for _, s := range all {
		section, subsection, name := s.Parts()
		if subsection != "" {
			section += ` "` + escapeValue.Replace(subsection) + `"`
		}
		if section != open {
			fmt.Fprintf(&text, "[%s]\n", section)
		}
		open = section
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", name, escapeValue.Replace(s.Value))
	}
	return text.String()
}
