//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"example.com/runhost/cmd/internal/runs"
	"example.com/runhost/harness/harnesstest"
)

type args = map[string]any

// desk is a machine with the server, a repository, and two agents that cost a dollar a cycle.
type desk struct {
	*harnesstest.Machine
	t            *testing.T
	server, repo string
}

func newDesk(t *testing.T) *desk {
	t.Helper()
	t.Parallel()
	m := harnesstest.NewMachine(t)
	repo, err := filepath.EvalSymlinks(m.Repo())
	if err != nil {
		t.Fatal(err)
	}
	d := &desk{Machine: m, t: t, server: m.Fake("contractor-mcp"), repo: repo}
	m.Script("worker", `cat >>"$HOME/prompts"; touch work.txt; n=$(($(wc -l <work.txt) + 1)); echo "line $n" >>work.txt
echo "Wrote line $n."; echo 'CONTRACTOR_USAGE {"total_cost_usd":1,"usage":{"prompt_tokens":1000}}'`)
	m.Script("gated", `touch "$HOME/waiting"; until [ -e "$HOME/go" ]; do sleep 0.02; done; worker`)
	t.Cleanup(func() {
		d.release()
		harnesstest.Eventually(t, "every process to end", func() bool { return len(m.Survivors()) == 0 })
	})
	return d
}

// release lets every gated agent work.
func (d *desk) release() { d.WriteFile("go", "") }

func (d *desk) awaitGate() {
	harnesstest.Eventually(d.t, "the agent to start", func() bool {
		_, err := os.Stat(filepath.Join(d.Home, "waiting"))
		return err == nil
	})
}

// wantWork checks the user's copy of the file that the agents write.
func (d *desk) wantWork(want string) {
	d.t.Helper()
	if got, _ := os.ReadFile(filepath.Join(d.repo, "work.txt")); string(got) != want {
		d.t.Fatalf("work.txt holds %q, want %q", got, want)
	}
}

func (d *desk) wantRuns(want int) {
	d.t.Helper()
	if ids, _, err := (runs.Store{Dir: d.repo}).IDs("", 0); len(ids) != want || err != nil {
		d.t.Fatalf("the runs are %q (%v), want %d", ids, err, want)
	}
}

// client talks to a server of its own, and holds each result to its tool's output schema.
type client struct {
	*mcp.ClientSession
	t        *testing.T
	process  *exec.Cmd
	tools    map[string]*mcp.Tool
	progress chan *mcp.ProgressNotificationParams
}

func (d *desk) connect(flags ...string) *client {
	d.t.Helper()
	c := &client{t: d.t, process: exec.Command(d.server, flags...), tools: map[string]*mcp.Tool{}, progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	c.process.Dir, c.process.Env, c.process.Stderr = d.repo, d.Env(), d.t.Output()
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { c.progress <- r.Params },
	}).Connect(harnesstest.Context(d.t), &mcp.CommandTransport{Command: c.process, TerminateDuration: harnesstest.Patience}, nil)
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { c.Close() })
	for tool, err := range c.Tools(harnesstest.Context(d.t), nil) {
		if err != nil {
			d.t.Fatal(err)
		}
		c.tools[tool.Name] = tool
	}
	return c
}

// try returns a call's structured result, or the text of its tool error. It may be called from any goroutine.
func (c *client) try(tool string, arguments args) (out gjson.Result, refusal string) {
	c.t.Helper()
	tool = "contractor_" + tool
	result, err := c.CallTool(harnesstest.Context(c.t), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.t.Errorf("%s: %v", tool, err)
		return out, err.Error()
	}
	if result.IsError {
		return out, result.Content[0].(*mcp.TextContent).Text
	}
	if err := conforms(c.tools[tool].OutputSchema, result.StructuredContent); err != nil {
		c.t.Errorf("the result of %s breaks its schema: %v", tool, err)
	}
	text, _ := json.Marshal(result.StructuredContent)
	return gjson.ParseBytes(text), ""
}

func conforms(rawSchema, value any) error {
	var schema jsonschema.Schema
	text, _ := json.Marshal(rawSchema)
	if err := json.Unmarshal(text, &schema); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(value)
}

// call makes a call that must succeed. want holds pairs of a gjson path and its value.
func (c *client) call(tool string, arguments args, want ...any) gjson.Result {
	c.t.Helper()
	out, refusal := c.try(tool, arguments)
	if refusal != "" {
		c.t.Fatalf("%s %v was refused: %s", tool, arguments, refusal)
	}
	for ; len(want) > 0; want = want[2:] {
		if got := out.Get(want[0].(string)).String(); got != fmt.Sprint(want[1]) {
			c.t.Fatalf("%s: %s is %q, want %q, in %s", tool, want[0], got, fmt.Sprint(want[1]), out.Raw)
		}
	}
	return out
}

func (c *client) refuses(tool string, arguments args, words string) {
	c.t.Helper()
	if out, refusal := c.try(tool, arguments); refusal == "" || !strings.Contains(refusal, words) {
		c.t.Errorf("%s %v gave %s%s, want a refusal with %q", tool, arguments, out.Raw, refusal, words)
	}
}

// job returns the arguments of a run of one cycle, with changes. A nil value leaves an argument unset.
func job(command string, changes args) args {
	arguments := args{"task": "Add lines.", "budget": 1, "write": true, "command": command}
	maps.Copy(arguments, changes)
	return arguments
}

// finish starts a run and waits for its end.
func (c *client) finish(command string, changes args, want ...any) (id string) {
	c.t.Helper()
	arguments := job(command, changes)
	arguments["background"] = false
	return c.call("run", arguments, want...).Get("runId").String()
}

func wantText(t *testing.T, got gjson.Result, words string) {
	t.Helper()
	if !strings.Contains(got.String(), words) {
		t.Fatalf("%q is not in:\n%s", words, got)
	}
}
