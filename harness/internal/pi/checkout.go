package pi

import (
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/project"
)

// skillFlags load the checkout's skills, which are only text. By itself, Pi would load them only
// together with the checkout's extensions.
func skillFlags(folders project.Folders) (flags []string) {
	for _, dir := range folders.Find(".pi/skills", ".agents/skills") {
		flags = append(flags, "--skill", dir)
	}
	return flags
}

func noteLeftOut(sink harness.Sink, folders project.Folders) {
	if names := folders.Names(".pi/settings.json", ".pi/extensions", ".pi/mcp.json", ".pi/SYSTEM.md", ".pi/APPEND_SYSTEM.md"); len(names) > 0 {
		sink.Notice("Pi runs without this part of the checkout's configuration: " + strings.Join(names, "; "))
	}
}
