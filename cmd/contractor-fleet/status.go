package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/runhost/cmd/contractor-fleet/internal/batch"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/harness/proc"
)

func (a *app) statusCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "status ID",
		Short: "Show a batch's jobs, its progress and its spend",
		Args:  between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withBatch(cmd.Context(), args[0], func(b *batch.Batch) error {
				if follow {
					return a.follow(cmd.Context(), b)
				}
				status, err := b.Status(cmd.Context())
				if err != nil {
					return err
				}
				return a.printStatus(status)
			})
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Go on until the batch ends, and exit with 1 if a job has failed, or 4 if one has not passed its check.")
	return cmd
}

func (a *app) printStatus(s batch.Status) error {
	if a.json {
		return view.JSON(a.stdout, s)
	}
	return s.Table(a.stdout, 0)
}

// follow shows progress on stderr, and the last status on stdout.
func (a *app) follow(ctx context.Context, b *batch.Batch) error {
	display := &display{out: a.stderr, fd: -1}
	if file, ok := a.stderr.(*os.File); ok && proc.Getenv(a.env, "TERM") != "dumb" {
		display.fd = int(file.Fd())
	}
	status, err := b.Follow(ctx, display.show)
	display.erase()
	if ctx.Err() != nil {
		a.notef("Batch %s goes on; to end it: contractor-fleet stop %[1]s", b.ID)
	}
	if err == nil {
		err = a.printStatus(status)
	}
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(status.Jobs, batch.Row.Failed):
		return errShown
	case slices.ContainsFunc(status.Jobs, batch.Row.FallsShort):
		return errNotPassed
	}
	return nil
}

// display redraws a table on a terminal, and elsewhere writes a line for each change.
type display struct {
	out   io.Writer
	fd    int
	lines int    // on the screen
	last  string // the latest line for a pipe
}

func (d *display) show(s batch.Status) {
	const otherLines = 7
	_, height, err := term.GetSize(d.fd)
	if err != nil || height <= otherLines {
		if line := strings.TrimSpace(s.Headline() + "  " + view.SanitizeLine(s.Problem)); line != d.last {
			fmt.Fprintln(d.out, line)
			d.last = line
		}
		return
	}
	var table strings.Builder
	_ = s.Table(&table, height-otherLines) // into memory
	d.erase()
	// With wrapping off, each line takes one row, however wide it is.
	fmt.Fprint(d.out, "\x1b[?7l"+table.String()+"\x1b[?7h")
	d.lines = strings.Count(table.String(), "\n")
}

func (d *display) erase() {
	if d.lines > 0 {
		fmt.Fprintf(d.out, "\r\x1b[%dA\x1b[J", d.lines)
		d.lines = 0
	}
}
