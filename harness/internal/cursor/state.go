package cursor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/internal/files"
)

const (
	configVariable = "CURSOR_CONFIG_DIR"
	settingsFile   = "cli-config.json"
	chatsFolder    = "chats"
)

var needs = &harness.Needs{
	State: []harness.Folder{
		{Usual: ".cursor", Settings: []string{"hooks.json", "mcp.json"}}, // trust and transcripts, wherever the settings are
		{Variable: configVariable, Usual: ".cursor", Settings: []string{"hooks.json", "mcp.json"}},
		{Variable: "XDG_CONFIG_HOME", Inside: "cursor", Usual: ".config/cursor"}, // the login
		{Usual: ".local/share/cursor-agent", Settings: []string{"versions"}},
	},
	Hosts: []string{"*.cursor.sh", "cursor.com", "*.cursor.com"},
}

// configDir returns the folder in which the CLI keeps its settings and its chats.
func configDir(req harness.Request) string {
	dir := req.Env.Get(configVariable)
	switch xdg := req.Env.Get("XDG_CONFIG_HOME"); {
	case dir != "":
	case xdg != "":
		dir = filepath.Join(xdg, "cursor")
	default:
		dir = filepath.Join(req.Env.Home(), ".cursor")
	}
	if !filepath.IsAbs(dir) {
		return filepath.Join(req.Dir, dir)
	}
	return dir
}

func namesModel(req harness.Request) bool {
	return req.Model != "" || slices.ContainsFunc(req.Args, func(arg string) bool {
		return arg == "--model" || arg == "-m" || strings.HasPrefix(arg, "--model=")
	})
}

// withOwnSettings returns req with a copy of the user's settings, since the CLI stores any --model in
// them as the default, even one that it refuses. The rest of their folder is linked, and their login
// does not depend on it.
func withOwnSettings(req harness.Request) (harness.Request, error) {
	theirs, ours := configDir(req), filepath.Join(req.StateDir, "cursor")
	if err := cmp.Or(os.MkdirAll(ours, 0o700), os.MkdirAll(filepath.Join(theirs, chatsFolder), 0o700)); err != nil {
		return req, err
	}
	settings, err := os.ReadFile(filepath.Join(theirs, settingsFile))
	if err == nil {
		err = files.Replace(filepath.Join(ours, settingsFile), files.Content(settings))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return req, err
	}
	entries, err := os.ReadDir(theirs)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, settingsFile) {
			// An earlier session may have made the link. Where there are no links, the chats stay with the run.
			_ = os.Symlink(filepath.Join(theirs, name), filepath.Join(ours, name))
		}
	}
	req.Env.Set = append(slices.Clip(req.Env.Set), configVariable+"="+ours)
	req.Launcher.Sandbox = req.Launcher.Sandbox.Allowing(ours)
	return req, err
}

// checkChat fails if the chat to resume is gone. The CLI would take its id for that of a new, empty one.
func checkChat(req harness.Request) error {
	if req.Resume == "" {
		return nil
	}
	chats := filepath.Join(configDir(req), chatsFolder)
	byFolder, _ := os.ReadDir(chats) // if they cannot be read, they cannot be resumed
	if !slices.ContainsFunc(byFolder, func(folder fs.DirEntry) bool { return files.Exists(filepath.Join(chats, folder.Name(), req.Resume)) }) {
		return harness.Errorf(harness.Agent, "Cursor no longer has chat %s", req.Resume)
	}
	return nil
}
