package main

import (
	"cmp"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/internal/clip"
)

const (
	runsOnATerminal = 20
	listedTaskWidth = 50
)

func (a *app) listCommand() *cobra.Command {
	var limit option.Opt[int]
	cmd := &cobra.Command{
		Use:     "list",
		GroupID: groupControl,
		Short:   "List the folder's runs, newest first",
		Example: `  contractor list
  contractor list --limit 5 --json`,
		Args:              atMost(0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			if !limit.IsSet && !a.json && isTerminal(a.stdout) {
				limit.Value = runsOnATerminal
			}
			return a.list(limit.Value)
		},
	}
	cmd.Flags().Var(&limit, "limit", "List at most `N` runs; 0 is all (default: 20 on a terminal, and otherwise all).")
	return cmd
}

func (a *app) list(limit int) error {
	store, err := a.store()
	if err != nil {
		return err
	}
	states, more, err := store.List(limit)
	if err != nil {
		return err
	}
	if len(states) == 0 && !a.json {
		a.notef("There are no runs in %s yet.", store.Dir)
		return nil
	}
	if more {
		defer a.notef("There are older runs; --limit 0 lists all.")
	}
	return a.print(states, func(w io.Writer) error { return writeRunTable(w, states) })
}

func writeRunTable(w io.Writer, states []journal.State) error {
	var rows [][]string
	for _, s := range states {
		task := clip.Text(view.Flatten(cmp.Or(s.Task, s.Message)), listedTaskWidth)
		rows = append(rows, []string{s.ID, string(s.Status), view.Spent(s), strconv.Itoa(s.Cycles), s.Agent, task})
	}
	return writeTable(w, []string{"ID", "STATUS", "SPENT", "CYCLES", "AGENT", "TASK"}, rows)
}
