package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/config"
	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/internal/git/gittest"
)

const (
	configFile    = ".contractor/contractor.config.json"
	executorsFile = ".contractor/executors.yml"
	catalogFile   = ".contractor/cache/openrouter-models.json"

	row = "- {id: mine, config: {command: my-agent}}\n"
)

// project is a folder, and a user who runs contractor in it.
type project struct {
	config.Caller
	t *testing.T
}

// newProject returns a folder that is the user's own. It takes the names and contents of files, in pairs.
func newProject(t *testing.T, files ...string) *project {
	t.Helper()
	p := download(t)
	p.init()
	if err := os.Remove(filepath.Join(p.Dir, configFile)); err != nil {
		t.Fatal(err)
	}
	p.write(files...)
	return p
}

func (p *project) write(files ...string) {
	p.t.Helper()
	for i := 0; i < len(files); i += 2 {
		gittest.Write(p.t, p.Dir, files[i], files[i+1])
	}
}

// request reads the members of a JSON object.
func request(t *testing.T, members string) option.Request {
	t.Helper()
	var r option.Request
	if err := config.Decode([]byte("{"+members+"}"), r.Options(), nil); err != nil {
		t.Fatal(err)
	}
	return r
}

// try resolves a request that has a task and a budget of $10, unless members say otherwise.
func (p *project) try(members string) (config.Resolved, error) {
	p.t.Helper()
	return config.Resolve(p.t.Context(), request(p.t, members).Over(request(p.t, `"task": "Tidy up.", "budget": 10`)), p.Caller)
}

func (p *project) resolve(members string) config.Resolved {
	p.t.Helper()
	res, err := p.try(members)
	if err != nil {
		p.t.Fatal(err)
	}
	return res
}

func (p *project) refuses(members, want string) error {
	p.t.Helper()
	_, err := p.try(members)
	wantUsage(p.t, err, want)
	return err
}

func wantUsage(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*option.UsageError](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a usage error with %q", err, want)
	}
}
