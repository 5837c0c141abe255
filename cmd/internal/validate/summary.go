package validate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/internal/files"
	"example.com/runhost/protocol"
)

// Summary is validation-summary.json.
type Summary struct {
	Passed       bool          `json:"passed"` // by every agent
	Real         bool          `json:"real"`
	StartedAt    protocol.Time `json:"startedAt"`
	Folder       string        `json:"folder"`
	Results      []Result      `json:"results"`
	Notices      []string      `json:"notices,omitempty"`
	MarkdownPath string        `json:"markdownPath"`
	JSONPath     string        `json:"jsonPath"`
}

// Scope says in a sentence what a pass proves.
func (s Summary) Scope() string {
	if s.Real {
		return "Each agent that passed its check was given a real run of one cycle."
	}
	return "No prompt was sent, so a provider may still refuse a login that passed."
}

// Spent is what the agent's real run accounted for, or "-" if there was none.
func (r Result) Spent() string {
	if r.Run == nil {
		return "-"
	}
	return r.Run.SpentUSD.String()
}

// makeDir makes a folder that no other validation has, even one of the same instant.
func (s Summary) makeDir() (string, error) {
	parent := filepath.Join(s.Folder, config.StateDir, "validation")
	err := cmp.Or(files.HideStateDir(s.Folder), os.MkdirAll(parent, 0o777))
	for at := s.StartedAt.UTC(); err == nil; at = at.Add(time.Millisecond) {
		dir := filepath.Join(parent, strings.Replace(at.Format("20060102-150405.000"), ".", "-", 1))
		if err = os.Mkdir(dir, 0o777); err == nil {
			return dir, nil
		} else if errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return "", option.Errorf("a validation keeps its summary in .contractor: %w; make that folder writable, or name another with %s", err, option.Name("cwd"))
}

func (s *Summary) save(dir string) error {
	s.Passed = !slices.ContainsFunc(s.Results, func(r Result) bool { return r.Status != Passed })
	s.MarkdownPath, s.JSONPath = filepath.Join(dir, "validation-summary.md"), filepath.Join(dir, "validation-summary.json")
	err := cmp.Or(
		files.Replace(s.MarkdownPath, s.writeMarkdown),
		files.Replace(s.JSONPath, func(w io.Writer) error { return view.JSON(w, s) }),
	)
	if err != nil {
		return fmt.Errorf("write the summary: %w", err)
	}
	return nil
}

func (s Summary) writeMarkdown(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "# Validation of %s\n\n%s. %s\n\n", view.MarkdownText(s.Folder), s.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC"), s.Scope())
	text.WriteString("| Agent | Status | Version | Model | Spent | Detail |\n|---|---|---|---|--:|---|\n")
	for _, r := range s.Results {
		fmt.Fprintf(&text, "| %s | `%s` | %s | %s | %s | %s |\n", view.MarkdownText(r.Name), r.Status,
			view.MarkdownText(r.Version), view.MarkdownText(r.Model), r.Spent(), view.MarkdownText(r.Detail()))
	}
	for _, r := range s.Results {
		if r.Run != nil {
			fmt.Fprintf(&text, "\nThe run of %s ended as `%s`. Its report is %s\n", view.MarkdownText(r.Name), r.Run.Status, view.MarkdownText(r.Run.Report))
		}
	}
	for _, notice := range s.Notices {
		fmt.Fprintf(&text, "\n> **Note:** %s\n", view.MarkdownText(notice))
	}
	_, err := io.WriteString(w, text.String())
	return err
}
