package config

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness/builtin"
)

// project is a folder and what its .contractor files say.
type project struct {
	settings
	dir    string
	caller Caller
	rows   []builtin.Row

	configFile, executorsFile Trusted // with no Path if there is no such file
}

// openProject reads a project's files. That runs nothing, so it needs no trust.
func openProject(dir string, caller Caller) (*project, error) {
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	p := &project{settings: newSettings(), dir: dir, caller: caller}
	if err := p.readConfig(); err != nil {
		return nil, err
	}
	if err := p.readRows(); err != nil {
		return nil, err
	}
	for name := range p.shellAgents {
		if p.hasRow(name) {
			return nil, option.Usagef("the agent %q is defined in both %s and %s; rename one", name, p.configFile.Path, p.executorsFile.Path)
		}
	}
	return p, nil
}

func (p *project) readConfig() error {
	if p.caller.IgnoreProject {
		return nil
	}
	path := filepath.Join(p.dir, StateDir, configName)
	text, err := readText(path, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	p.settings, err = parseSettings(path, text)
	p.configFile = Trusted{path, hashOf(text), p.powers()}
	return err
}

// configAbove returns the nearest config in the folders above a project that has none. The user may count on its limits.
func (p *project) configAbove() string {
	if p.caller.IgnoreProject || p.configFile.Path != "" {
		return ""
	}
	for dir := p.dir; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		path := filepath.Join(dir, StateDir, configName)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func (p *project) readRows() (err error) {
	switch {
	case p.caller.Executors != "":
		p.executorsFile, p.rows, err = readExecutors(p.caller.Path(p.caller.Executors))
	case !p.caller.IgnoreProject:
		p.executorsFile, p.rows, err = readExecutors(filepath.Join(p.dir, StateDir, executorsName))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	}
	return err
}

// vet refuses a file that has powers, is tracked and is not trusted. It reports whether the file needed trust.
func (p *project) vet(ctx context.Context, file Trusted) (bool, error) {
	if len(file.Powers) == 0 {
		return false, nil
	}
	tracked, err := IsTracked(ctx, p.dir, file.Path, p.caller.Env)
	if err != nil || !tracked {
		return false, err
	}
	return true, file.demand(p.caller.Env)
}

// disclose spells out the powers of the files that l uses and that nobody has trusted. vet lets those
// pass if git does not track them, for nothing tells a file that the user wrote from one out of an archive.
func (p *project) disclose(l Launch) (notices []string) {
	used := []Trusted{p.configFile}
	if l.Executors != nil && p.caller.Executors == "" {
		used = append(used, p.executorsFile)
	}
	for _, file := range used {
		if len(file.Powers) == 0 || file.isRecorded(p.caller.Env) {
			continue
		}
		notices = append(notices, file.Path+" is used as your own; if it came with a download, stop and read it. "+
			"`contractor trust` ends these notes")
		for _, power := range file.Powers {
			notices = append(notices, "in "+filepath.Base(file.Path)+", "+power)
		}
	}
	return notices
}

// executors returns the reference to the rows, once they may be used.
func (p *project) executors(ctx context.Context) (*Executors, error) {
	executors := &Executors{Path: p.executorsFile.Path}
	if p.caller.Executors != "" {
		return executors, nil // the user named the file
	}
	needed, err := p.vet(ctx, p.executorsFile)
	if err != nil {
		return nil, err
	}
	if needed {
		executors.TrustedHash = p.executorsFile.Hash
	}
	return executors, nil
}

// agentNames lists the agents that need nothing more to run: the built-in ones first.
func (p *project) agentNames() []string {
	all := slices.Concat(builtinAgents, slices.Sorted(maps.Keys(p.shellAgents)))
	for _, row := range p.rows {
		all = append(all, row.ID)
	}
	return names(all)
}

func (p *project) hasRow(id string) bool {
	return slices.ContainsFunc(p.rows, func(row builtin.Row) bool { return row.ID == id })
}
