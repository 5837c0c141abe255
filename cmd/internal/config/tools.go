package config

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/budget"
)

// Tools is what a host needs beside a Start.
type Tools struct {
	Env      []string `json:"-"` // holds secrets: never print or store it
	Registry harness.Registry
	Catalog  []harness.Price
	Prices   budget.Prices     // the built-in table, with the catalog
	Origins  map[string]string // for each variable that came from an env file, that file's path
	Notices  []error           // on lines of the env files that may not mean what their author thinks
}

// Tools reads the files that l refers to, and lays the env files over env.
func (l Launch) Tools(env []string) (Tools, error) {
	tools := Tools{Env: slices.Clone(env), Origins: make(map[string]string)}
	if err := tools.loadEnv(l.EnvFiles); err != nil {
		return Tools{}, err
	}
	var err error
	if tools.Registry, err = l.registry(env); err != nil {
		return Tools{}, err
	}
	if l.Catalog != "" {
		cached, _ := readCatalog(l.Catalog, env) // without it, the effort model prices what the table lacks
		tools.Catalog, tools.Prices = cached.Models, tools.Prices.With(cached.Models)
	}
	return tools, nil
}

// PassEnv returns the variables that an agent is given: those that were named, and those of the env files.
func (t Tools) PassEnv(named []string) []string {
	return names(slices.Concat(named, slices.Sorted(maps.Keys(t.Origins))))
}

// Origin says where a variable came from: an env file, or "the environment". It is empty for any other name.
func (t Tools) Origin(name string) string {
	if _, isSet := (proc.Environment{Ambient: t.Env}).Lookup(name); !isSet {
		return ""
	}
	return cmp.Or(t.Origins[name], "the environment")
}

func (t *Tools) loadEnv(files []EnvFile) error {
	values := make(map[string]string)
	for _, file := range files {
		variables, err := file.load()
		if err != nil {
			return err
		}
		for _, v := range variables {
			if v.isCommand {
				t.Notices = append(t.Notices, option.Errorf("%s:%d: the $(command) is not run, so the agent gets its text; "+
					"export the variable and use %s, or put the value in single quotes if that is meant", file.Path, v.line, option.Name("env")))
			} else if v.keepsDollar {
				t.Notices = append(t.Notices, option.Errorf("%s:%d: a $ in the value names no variable of this file, so it stays as text; "+
					"put the value in single quotes if that is meant", file.Path, v.line))
			}
			// A blank left over from a template must not hide a key that is set elsewhere.
			if _, set := values[v.name]; v.value != "" || !set && proc.Getenv(t.Env, v.name) == "" {
				values[v.name], t.Origins[v.name] = v.value, file.Path
			}
		}
	}
	t.Env = slices.DeleteFunc(t.Env, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return t.Origins[name] != ""
	})
	for _, name := range slices.Sorted(maps.Keys(values)) {
		t.Env = append(t.Env, name+"="+values[name])
	}
	return nil
}

func (l Launch) registry(env []string) (harness.Registry, error) {
	var rows []builtin.Row
	if l.Executors != nil {
		file, read, err := readExecutors(l.Executors.Path)
		if err == nil && l.Executors.TrustedHash != "" && l.Executors.TrustedHash != file.Hash {
			err = file.demand(context.Background(), env)
		}
		if err != nil {
			return nil, err
		}
		only := l.Executors.only()
		rows = slices.DeleteFunc(read, func(row builtin.Row) bool { return only != nil && !slices.Contains(only, row.ID) })
	}
	registry := builtin.Registry(append([]builtin.Row{trustingCursor(l.Dir, env)}, rows...)...)
	for name, agent := range l.ShellAgents {
		registry[name] = builtin.Shell(agent.Command, agent.Model)
	}
	return registry, nil
}

func readExecutors(path string) (Trusted, []builtin.Row, error) {
	text, err := readText(path, maxFileSize)
	if err != nil {
		return Trusted{}, nil, err
	}
	rows, err := builtin.ParseExecutors(path, text)
	if err != nil {
		return Trusted{}, nil, &option.UsageError{Err: err}
	}
	file := Trusted{Path: path, Hash: hashOf(text)}
	for _, row := range rows {
		file.Powers = append(file.Powers, rowPower(row))
	}
	return file, rows, nil
}
