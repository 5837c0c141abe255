//go:build unix

package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/runhost/harness/harnesstest"
)

// TestSetUpScripts runs the scenarios of the commands that come before a first run.
func TestSetUpScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "setup"),
		Setup: func(env *testscript.Env) error {
			self, err := os.Executable()
			err = errors.Join(err, setUpMachine(env))
			env.Setenv("SELF", self)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      cmdExits,
			"install":    cmdInstall,
			"json":       cmdJSON,
			"openrouter": cmdOpenRouter,
			"refusing":   cmdRefusing,
			"repo":       cmdRepo,
		},
	})
}

// cmdOpenRouter serves a file as OpenRouter's catalog, and logs each request in $WORK/requests.
// While the file is missing, the server drops its connections.
func cmdOpenRouter(ts *testscript.TestScript, neg bool, args []string) {
	wantArgs(ts, neg, len(args) == 1, "openrouter FILE")
	catalog := ts.MkAbs(args[0])
	log, err := os.Create(filepath.Join(ts.Getenv("WORK"), "requests"))
	ts.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(log, r.Method+" "+r.URL.Path+"\n")
		if _, err := os.Stat(catalog); err != nil {
			panic(http.ErrAbortHandler)
		}
		http.ServeFile(w, r, catalog)
	}))
	ts.Defer(func() { server.Close(); log.Close() })
	ts.Setenv("CONTRACTOR_OPENROUTER_URL", server.URL+"/api/v1")
}

// cmdRefusing sets up a real agent that is logged in, and whose provider refuses every request.
func cmdRefusing(ts *testscript.TestScript, neg bool, args []string) {
	wantArgs(ts, neg, len(args) == 2, "refusing codex|claude|pi auth|limit|model")
	m := ts.Value(machineKey{}).(*harnesstest.Machine)
	script := harnesstest.Replies(map[string]harnesstest.Reply{
		"auth":  harnesstest.Unauthorized(),
		"limit": harnesstest.PlanLimit(time.Now().Add(time.Hour)),
		"model": harnesstest.UnknownModel(),
	}[args[1]])
	switch args[0] {
	case "codex":
		m.Codex(harnesstest.Subscription, script)
	case "claude":
		m.Claude(harnesstest.Subscription, script)
	default:
		m.Pi(script)
	}
	for _, pair := range m.Env() {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
}
