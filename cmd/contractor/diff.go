package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/notify"
	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/internal/checkpoint"
	"example.com/runhost/internal/git"
)

// diffOutput is what diff prints with --json.
type diffOutput struct {
	RunID string              `json:"runId"`
	Files []checkpoint.Change `json:"files"`
	Patch *string             `json:"patch,omitempty"` // absent if JSON cannot hold its bytes
}

func (a *app) diffCommand() *cobra.Command {
	var selection runs.Selection
	var stat bool
	cmd := &cobra.Command{
		Use:     "diff [ID]",
		GroupID: groupResult,
		Short:   "Print a run's patch",
		Long: `Print a run's patch: all that the agent changed, committed or not.

In a pipe it is exact, ready for git apply. On a terminal, control characters are spelled out.`,
		Example: `  contractor diff
  contractor diff --stat
  contractor diff 20260610-0930 --cycle 3 > first-three.patch`,
		Args:              atMost(1),
		ValidArgsFunction: a.completeRun,
		RunE: a.withRun(func(ctx context.Context, run *runs.Run) error {
			write := func(w io.Writer) error { return run.Diff(ctx, w, selection) }
			switch {
			case stat || a.json:
				return a.describeDiff(ctx, run, selection, !stat)
			case isTerminal(a.stdout):
				return git.Pipe(write, func(patch io.Reader) error { return reveal(a.stdout, patch) })
			}
			return notify.Exact(a.stdout, write)
		}),
	}
	addSelectionFlags(cmd, &selection)
	cmd.Flags().BoolVar(&stat, "stat", false, "List the changed files instead.")
	return cmd
}

func (a *app) describeDiff(ctx context.Context, run *runs.Run, selection runs.Selection, withPatch bool) error {
	files, err := run.Changes(ctx, selection)
	if err != nil {
		return err
	}
	output := diffOutput{RunID: run.ID, Files: files}
	if withPatch {
		var patch strings.Builder
		if err := run.Diff(ctx, &patch, selection); err != nil {
			return err
		}
		if utf8.ValidString(patch.String()) {
			output.Patch = new(patch.String())
		}
	}
	return a.print(output, func(w io.Writer) error { return writeChanges(w, files) })
}

func writeChanges(w io.Writer, files []checkpoint.Change) error {
	out := bufio.NewWriter(w)
	for _, file := range files {
		path, size := view.Path(file.Path), fmt.Sprintf("+%d −%d", file.Added, file.Deleted)
		if file.OldPath != "" {
			path = view.Path(file.OldPath) + " → " + path
		}
		if file.Binary {
			size = "binary"
		}
		if file.Beside != "" {
			size = string(file.Beside) + ", beside the patch"
		}
		fmt.Fprintf(out, "  %-8s  %s (%s)\n", file.Status, view.SanitizeLine(path), size)
	}
	return out.Flush()
}

// reveal copies a patch to a terminal, a line at a time, with its control characters spelled out.
func reveal(terminal io.Writer, patch io.Reader) error {
	lines, out := bufio.NewReader(patch), bufio.NewWriter(terminal)
	for {
		line, err := lines.ReadString('\n')
		if _, err := out.WriteString(view.Reveal(line)); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return out.Flush()
		} else if err != nil {
			return err
		}
	}
}
