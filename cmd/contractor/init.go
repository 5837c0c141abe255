package main

import (
	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/config"
)

// initOutput is what init prints with --json.
type initOutput struct {
	Path string `json:"path"`
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		GroupID: groupSetUp,
		Short:   "Write a config file with the defaults",
		Long: `Write .contractor/contractor.config.json, with every key at its default. A file that is
there already is left as it is.

Git does not see the file. To share it, commit it with git add -f.`,
		Example: `  contractor init
  contractor init --cwd ~/src/shop`,
		Args:              atMost(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			dir, err := a.folder()
			if err != nil {
				return err
			}
			path, err := config.Init(dir)
			if err != nil {
				return err
			}
			return a.printLine(initOutput{path}, "Wrote "+path)
		},
	}
}
