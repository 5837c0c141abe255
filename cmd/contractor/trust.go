package main

import (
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
		Short:   "Allow the commands in a repository's config, as they are now",
		Long: `Allow the commands in a repository's config, as they are now.

A config or executors file that git tracks may have come with a clone. If it names commands,
variables or files, changes who pays or turns isolation off, it is used only once you have read it
and trusted it. Any change needs trust anew.

One that git does not track is used as your own, and each launch lists what it brings until you trust it.`,
		Example: `  cat .contractor/contractor.config.json .contractor/executors.yml
  contractor trust`,
		Args:              atMost(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if config.IsInsideRun(a.env) {
				return option.Usagef("this is inside a run, and trust is not an agent's to give; run contractor trust in your own terminal")
			}
			dir, err := a.folder()
			if err != nil {
				return err
			}
			files, err := config.Trust(dir, a.env)
			if err != nil {
				return err
			}
			if len(files) == 0 {
				a.notef("%s has no config or executors file, so there is nothing to trust.", dir)
			}
			return a.print(files, func(w io.Writer) error { return writeTrusted(w, files) })
		},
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
