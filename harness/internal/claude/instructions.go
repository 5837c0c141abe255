package claude

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/runhost/harness"
	"example.com/runhost/internal/clip"
)

// maxAgentsFile bounds the part of AGENTS.md that every request carries.
const maxAgentsFile = 64 << 10

// agentsFile returns the AGENTS.md of a checkout that has no CLAUDE.md. The CLI would read it only
// together with the checkout's settings and hooks.
func agentsFile(dir string, sink harness.Sink) string {
	for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return ""
		}
	}
	if info, err := os.Stat(filepath.Join(dir, "AGENTS.md")); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, err := readText(dir, "AGENTS.md", maxAgentsFile+1)
	if err != nil {
		sink.Notice(fmt.Sprintf("claude does not get the checkout's AGENTS.md: %v", err))
		return ""
	}
	if len(text) > maxAgentsFile {
		sink.Notice(fmt.Sprintf("claude gets only the first %d KiB of AGENTS.md", maxAgentsFile>>10))
		text = clip.Head(text, maxAgentsFile)
	}
	return "Instructions from this repository's AGENTS.md:\n\n" + text
}

// readText reads up to limit bytes of a UTF-8 or UTF-16 file, following no link out of dir.
func readText(dir, name string, limit int64) (string, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), limit))
	return string(text), err
}
