package claude

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/project"
)

const (
	// skillPlugin is the plugin that carries the checkout's skills. The CLI would load them from
	// the checkout only together with its settings.
	skillPlugin  = "project"
	maxSkillFile = 1 << 20
)

// plainFields of a skill's header only describe it. Others start hooks, widen access or choose the model.
var plainFields = []string{
	"name", "description", "when_to_use", "argument-hint", "arguments", "disable-model-invocation", "user-invocable", "paths",
	"license", "version", "compatibility",
}

var (
	skillHeader = regexp.MustCompile(`(?s)^---[ \t\r]*\n(.*?\n)?---[ \t\r]*(?:\n|$)`)
	headerLine  = regexp.MustCompile(`(?m)^([\w-]+):[ \t]*(.*?)\r?$`)
)

// copySkills puts the instructions of the checkout's skills in a plugin, and names what it leaves out of them.
func copySkills(folders project.Folders, plugin string) (leftOut []string, err error) {
	for _, skills := range slices.Backward(folders.Find(".claude/skills")) { // the nearest of a name wins
		entries, _ := os.ReadDir(skills) // what cannot be listed holds no skill
		for _, entry := range entries {
			dir := filepath.Join(skills, entry.Name())
			file := filepath.Join(dir, "SKILL.md")
			if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
				continue
			}
			text, err := readText(folders.Top(), folders.Name(file), maxSkillFile)
			if err != nil {
				leftOut = append(leftOut, fmt.Sprintf("%s (%v)", folders.Name(dir), err))
				continue
			}
			text, dropped := plainSkill(text, dir)
			if len(dropped) > 0 {
				leftOut = append(leftOut, fmt.Sprintf("%s of %s", strings.Join(dropped, ", "), folders.Name(file)))
			}
			copied := filepath.Join(plugin, "skills", entry.Name())
			if err := errors.Join(os.MkdirAll(copied, 0o700), os.WriteFile(filepath.Join(copied, "SKILL.md"), []byte(text), 0o600)); err != nil {
				return nil, fmt.Errorf("copy the checkout's skills: %w", err)
			}
		}
	}
	return leftOut, nil
}

// plainSkill returns a skill with only the plain fields, which still finds its files in dir.
func plainSkill(text, dir string) (plain string, dropped []string) {
	fields := object{}
	if m := skillHeader.FindStringSubmatch(text); m != nil {
		text = text[len(m[0]):]
		if yaml.Unmarshal([]byte(m[1]), &fields) != nil || fields == nil { // the CLI forgives a colon in a description
			fields = object{}
			for _, line := range headerLine.FindAllStringSubmatch(m[1], -1) {
				fields[line[1]] = line[2]
			}
		}
	}
	if fields["name"] == nil { // without one, it answers only to the name with the plugin's prefix
		fields["name"] = filepath.Base(dir)
	}
	var header strings.Builder
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if value, isPlain := plainValue(fields[key]); isPlain && slices.Contains(plainFields, key) {
			// The CLI ends the header at any three dashes.
			fmt.Fprintf(&header, "%s: %s\n", key, strings.ReplaceAll(value, "--", `-\u002d`))
		} else if key != "metadata" {
			dropped = append(dropped, key)
		}
	}
	text = strings.ReplaceAll(text, "${CLAUDE_SKILL_DIR}", filepath.ToSlash(dir))
	return fmt.Sprintf("---\n%s---\n%s\n\nThis skill's other files are in %s, not in its base directory.\n", header.String(), text, dir), dropped
}

// plainValue returns a scalar, or a list of them, as JSON. Deeper values can swell through YAML's aliases.
func plainValue(value any) (string, bool) {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		switch item.(type) {
		case []any, map[string]any:
			return "", false
		}
	}
	text, err := json.Marshal(value)
	return string(text), err == nil
}

// userSkills returns the folders with the files of the user's own skills, which a read-only session may read too.
func userSkills(req harness.Request) (dirs []string) {
	config := cmp.Or(req.Env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(req.Env.Home(), ".claude"))
	if !filepath.IsAbs(config) {
		return nil
	}
	skills := filepath.Join(config, "skills")
	dirs = project.Folders{config}.Find("skills", "plugins/cache")
	entries, _ := os.ReadDir(skills) // most users have none
	for _, entry := range entries {
		if dir, err := filepath.EvalSymlinks(filepath.Join(skills, entry.Name())); err == nil && entry.Type() == os.ModeSymlink {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
