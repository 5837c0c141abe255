package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

const (
	// The CLI's default set also schedules work and messages other sessions.
	readTools  = "Read,Grep,Glob"
	writeTools = readTools + ",Bash,Edit,Write,NotebookEdit,WebFetch,WebSearch,Agent"

	// patienceSeconds is how long the CLI waits at a gate or for a host tool: 23 days, near the
	// most that its timers can hold.
	patienceSeconds = 2_000_000

	// maxAgentsFile bounds the part of AGENTS.md that every request carries.
	maxAgentsFile = 64 << 10
)

// The variables of each route.
var (
	commonNames = []string{"CLAUDE_CONFIG_DIR", "CLAUDE_CODE_GIT_BASH_PATH", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_MAX_RETRIES"}
	planNames   = []string{"CLAUDE_CODE_OAUTH_TOKEN"}
	// Each of these silently overrides a subscription.
	paidNames = []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"}
)

// reservedFlags would change the protocol or the session behind the adapter's back, or turn off its gates.
var reservedFlags = []string{
	"--input-format", "--output-format", "--permission-prompt-tool", "--bare",
	"--resume", "-r", "--continue", "-c", "--session-id", "--fork-session",
	"--background", "--bg", "--cloud", "--worktree", "-w",
}

func command(env []string, args ...string) link.CLI {
	return link.CLI{
		Argv:    append([]string{"claude"}, args...),
		Env:     env,
		Install: "install it with `npm install -g @anthropic-ai/claude-code`",
	}
}

func sessionID(req harness.Request) string { return cmp.Or(req.Resume, uuid.NewString()) }

// environment returns what the CLI may see, and tells of each named key that it will not.
func environment(req harness.Request, sink harness.Sink) []string {
	own, withheld := planNames, paidNames
	if req.Auth == protocol.AuthAPI {
		own, withheld = append(slices.Clone(paidNames), "ANTHROPIC_BASE_URL"), planNames
	}
	given := req.Env.Agent(slices.Concat(commonNames, own), withheld)
	link.NoteWithheld(sink, req.Env, given)
	// A CLI that sees this takes itself for nested.
	given = slices.DeleteFunc(given, func(pair string) bool { return strings.HasPrefix(pair, "CLAUDECODE=") })

	// Of two pairs with one name the later counts. Four retries take under ten seconds; the CLI's ten take three minutes.
	env := append([]string{"CLAUDE_CODE_MAX_RETRIES=4"}, given...)
	for name, value := range fixedVariables(req) {
		env = append(env, name+"="+value)
	}
	return env
}

// fixedVariables are those that the adapter relies on. They are given twice: the user's settings beat
// the environment and only --settings beats those, but a route's arguments may replace that flag.
func fixedVariables(req harness.Request) map[string]string {
	fixed := map[string]string{
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS":         "1",                                  // their end would start a turn that nobody asked for
		"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",                                  // with --add-dir: the checkout's CLAUDE.md without its settings
		"CLAUDE_CODE_SDK_MCP_TOOL_IDLE_TIMEOUT":        strconv.Itoa(patienceSeconds * 1000), // the server's own timeout does not lift it
		"DISABLE_AUTOUPDATER":                          "1",
	}
	if req.Model != "" {
		fixed["CLAUDE_CODE_NO_MODEL_FALLBACK"] = "1"
	}
	if req.Effort != "" && req.Effort != protocol.EffortOff {
		fixed["CLAUDE_CODE_EFFORT_LEVEL"] = effortLevel(req.Effort) // it beats the flag
	}
	return fixed
}

func jsonFlag(name string, value object) string {
	text, _ := json.Marshal(value) // plain values
	return name + "=" + string(text)
}

// arguments returns the command line. A value is joined to its flag, so that it cannot pass for one,
// and so that a flag that takes a list does not swallow what follows. The user's come last and win.
func arguments(req harness.Request, id string) []string {
	args := []string{
		"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json",
		"--include-partial-messages", // also marks the end of each response, when its cost is known
		"--permission-prompt-tool=stdio", "--setting-sources=user", "--strict-mcp-config", "--add-dir=" + req.Dir,
		jsonFlag("--settings", object{"env": fixedVariables(req)}),
	}
	switch req.Access {
	case harness.Write: // bypassPermissions is refused to root, so questions are answered instead
		args = append(args, "--permission-mode=acceptEdits", "--tools="+writeTools, "--allowedTools="+readTools+",Bash")
	case harness.ReadOnly:
		args = append(args, "--permission-mode=dontAsk", "--tools="+readTools, "--allowedTools="+readTools)
	case harness.DelegateOnly:
		args = append(args, "--permission-mode=dontAsk", "--tools=")
	}
	if len(req.Tools) > 0 {
		server := object{"type": "sdk", "name": serverName, "alwaysLoad": true, "timeout": patienceSeconds * 1000}
		args = append(args, jsonFlag("--mcp-config", object{"mcpServers": object{serverName: server}}), "--allowedTools=mcp__"+serverName)
	}
	if req.Model != "" {
		args = append(args, "--model="+req.Model)
	}
	if req.Effort == protocol.EffortOff {
		args = append(args, "--thinking=disabled")
	} else if req.Effort != "" {
		args = append(args, "--thinking=adaptive", "--effort="+effortLevel(req.Effort))
	}
	if req.Resume != "" {
		args = append(args, "--resume="+id)
	} else {
		args = append(args, "--session-id="+id)
	}
	return append(args, req.Args...)
}

func effortLevel(effort protocol.Effort) string {
	if effort == protocol.EffortMinimal {
		return string(protocol.EffortLow)
	}
	return string(effort)
}

// absorbArgs moves the arguments that have a field of their own into that field, so that they are
// checked and reported like it. A permission mode that allows edits implies write access.
func absorbArgs(req harness.Request) (harness.Request, error) {
	var kept []string
	for rest := req.Args; len(rest) > 0; {
		flag, value, joined := strings.Cut(rest[0], "=")
		width := 1
		if !joined && len(rest) > 1 && slices.Contains([]string{"--model", "--effort", "--permission-mode"}, flag) {
			value, width = rest[1], 2
		}
		switch {
		case slices.Contains(reservedFlags, flag):
			return req, harness.Errorf(harness.Agent, "claude cannot be supervised with %s; remove it from the route's arguments", flag)
		case flag == "--model" && value != "":
			req.Model = value
		case flag == "--effort" && value != "":
			req.Effort = protocol.Effort(value)
		case flag == "--dangerously-skip-permissions",
			flag == "--permission-mode" && (value == "acceptEdits" || value == "bypassPermissions"):
			if req.Access == harness.ReadOnly {
				req.Access = harness.Write
			}
		default:
			kept = append(kept, rest[:width]...)
		}
		rest = rest[width:]
	}
	req.Args = kept
	return req, nil
}

// agentsFile returns the AGENTS.md of a checkout that has no CLAUDE.md. The CLI would read it only
// together with the checkout's settings and hooks.
func agentsFile(dir string, sink harness.Sink) string {
	for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return ""
		}
	}
	if info, err := os.Stat(filepath.Join(dir, "AGENTS.md")); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, err := readText(dir, "AGENTS.md", maxAgentsFile+1)
	if err != nil {
		sink.Notice(fmt.Sprintf("claude does not get the checkout's AGENTS.md: %v", err))
		return ""
	}
	if len(text) > maxAgentsFile {
		sink.Notice(fmt.Sprintf("claude gets only the first %d KiB of AGENTS.md", maxAgentsFile>>10))
		text = strings.ToValidUTF8(text[:maxAgentsFile], "")
	}
	return "Instructions from this repository's AGENTS.md:\n\n" + text
}

// readText reads up to limit bytes of a UTF-8 or UTF-16 file, following no link out of dir.
func readText(dir, name string, limit int64) (string, error) {
	file, err := os.OpenInRoot(dir, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), limit))
	return string(text), err
}
