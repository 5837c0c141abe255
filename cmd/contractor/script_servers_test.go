//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/runhost/harness/harnesstest"
)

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

// cmdInstall sets up a real agent whose model writes hello.txt, or borrows the system's tools for mounting.
func cmdInstall(ts *testscript.TestScript, neg bool, args []string) {
	wantArgs(ts, neg, len(args) == 1, "install codex|claude|pi|mount")
	if args[0] == "mount" {
		for _, tool := range []string{"unshare", "mount"} {
			path, err := exec.LookPath(tool)
			ts.Check(err)
			sceneOf(ts).Link(tool, path)
		}
		return
	}
	installAgent(ts, args[0], func(r harnesstest.ModelRequest) harnesstest.Reply {
		if r.Has("wrote-2") {
			return harnesstest.Reply{Text: "The greeting is written."}
		}
		return harnesstest.Reply{Shell: "echo hello >hello.txt && echo wrote-$((1+1))"}
	})
}

// cmdRefusing sets up a real agent that is logged in, and whose provider refuses every request.
func cmdRefusing(ts *testscript.TestScript, neg bool, args []string) {
	wantArgs(ts, neg, len(args) == 2, "refusing codex|claude|pi auth|limit|model")
	installAgent(ts, args[0], harnesstest.Replies(map[string]harnesstest.Reply{
		"auth":  harnesstest.Unauthorized(),
		"limit": harnesstest.PlanLimit(time.Now().Add(time.Hour)),
		"model": harnesstest.UnknownModel(),
	}[args[1]]))
}

func installAgent(ts *testscript.TestScript, agent string, model harnesstest.Script) {
	m := sceneOf(ts).Machine
	setUpAgent(m, agent, model)
	for _, pair := range m.Env() {
		name, value, _ := strings.Cut(pair, "=")
		ts.Setenv(name, value)
	}
}

// setUpAgent puts a real CLI on a machine: codex or claude with a subscription, and otherwise pi.
func setUpAgent(m *harnesstest.Machine, agent string, model harnesstest.Script) *harnesstest.Server {
	switch agent {
	case "codex":
		return m.Codex(harnesstest.Subscription, model)
	case "claude":
		return m.Claude(harnesstest.Subscription, model)
	}
	return m.Pi(model)
}
