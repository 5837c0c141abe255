package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/view"
)

func (a *app) trustCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "trust",
		GroupID: groupSetUp,
		Short:   "Allow the commands in a folder's config, as they are now",
		Long: `Allow the commands in a folder's config, as they are now.

A config or executors file may have come with a clone or a download. If it names commands,
variables or files, changes who pays or turns isolation off, it is used only once you have read it
and trusted it. So are the hooks that Cursor would run, and the programs that the .git of a
download names. Any change needs trust anew.

What you write after contractor init is your own, and needs no trust unless git tracks it.`,
		Example: `  cat .contractor/contractor.config.json .contractor/executors.yml
  contractor trust`,
		Args:              atMost(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.IsInsideRun(a.env) {
				return option.Usagef("this is inside a run, and trust is not an agent's to give; run contractor trust in your own terminal")
			}
			dir, err := a.folder()
			if err != nil {
				return err
			}
			files, err := config.Trust(cmd.Context(), dir, a.env)
			if err != nil {
				return err
			}
			if len(files) == 0 {
				a.notef("%s has no config, executors or hooks, so there is nothing to trust.", dir)
			}
			return a.print(files, func(w io.Writer) error { return writeTrusted(w, files) })
		},
	}
}

// trustQuestion returns what asks the user for trust, once, or nil if there is no terminal to ask on.
func (a *app) trustQuestion() func(context.Context, []config.Trusted) bool {
	if !isTerminal(a.stdin) || !isTerminal(a.stderr) {
		return nil
	}
	asked := false
	return func(ctx context.Context, files []config.Trusted) bool {
		if asked {
			return false
		}
		asked = true
		for _, file := range files {
			a.notef("%s may have come with a clone or a download:", file.Path)
			for _, power := range file.Powers {
				a.notef("  %s", power)
			}
		}
		fmt.Fprint(a.stderr, "Trust this, until it changes? [y/N] ")
		answer := make(chan string, 1)
		go func() { // nothing can interrupt the read, so after a signal it ends with the process
			line, _ := bufio.NewReader(a.stdin).ReadString('\n') // a terminal gives one line at a time
			answer <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case word := <-answer:
			return word == "y" || word == "yes"
		case <-ctx.Done():
			return false
		}
	}
}

func writeTrusted(w io.Writer, files []config.Trusted) error {
	var text strings.Builder
	for _, file := range files {
		fmt.Fprintf(&text, "Trusted %s (SHA-256 %.12s)\n", view.SanitizeLine(file.Path), file.Hash)
		for _, power := range file.Powers {
			fmt.Fprintf(&text, "  %s\n", view.SanitizeLine(power))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}
