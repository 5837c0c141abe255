package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"example.com/runhost/harness/internal/jsonrpc"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/proc"
)

const unattended = "Nobody is available to answer. Use your own judgement, and say in your answer what you assumed."

// asked answers a request of Codex's. Without a sandbox, whatever needs approval gets it. In a
// sandbox an approval can lead out of it, so none is given but for deleting files in the checkout.
// Questions for a person are turned down. Each refusal becomes a notice.
func (s *session) asked(request *jsonrpc.Request) (known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.server == nil {
		return false
	}
	params, unconfined := request.Params, s.opts.sandbox == fullAccess
	switch request.Method {
	case "item/tool/call":
		s.callTool(request)
	case "item/commandExecution/requestApproval":
		allowed := unconfined || s.opts.sandbox == workspaceWrite && deletesWithin(s.req.Dir, environment(s.req), params)
		request.Reply(object{"decision": s.decide(allowed, "run "+cmp.Or(link.Text(params, "command"), "a command"))})
	case "item/fileChange/requestApproval":
		request.Reply(object{"decision": s.decide(unconfined, "change files")})
	case "item/permissions/requestApproval":
		wanted, granted := link.Field(params, "permissions"), json.RawMessage("{}")
		if s.decide(unconfined, "widen its sandbox by "+string(wanted)) == accept {
			granted = wanted
		}
		request.Reply(object{"permissions": granted})
	case "mcpServer/elicitation/request":
		request.Reply(s.elicit(params))
	case "item/tool/requestUserInput":
		request.Reply(object{"answers": s.turnDown(params)})
	default:
		s.sink.Notice("codex made the unknown request " + request.Method + ", which was refused")
		return false
	}
	return true
}

const (
	accept  = "accept"
	decline = "decline"
)

func (s *session) decide(allowed bool, action string) string {
	if allowed {
		return accept
	}
	s.sink.Notice(fmt.Sprintf("codex was denied permission (sandbox %s) to %s", s.opts.sandbox, action))
	return decline
}

// elicit answers for one of the user's MCP servers. Codex also asks this way before it calls a
// server's tool that is not marked as read-only.
func (s *session) elicit(params json.RawMessage) object {
	server, message := link.Text(params, "serverName"), link.Text(params, "message")
	if link.Text(params, "_meta.codex_approval_kind") == "mcp_tool_call" {
		return object{"action": s.decide(s.opts.sandbox.writable(), "call a tool of the MCP server "+server), "content": object{}}
	}
	s.sink.Notice(fmt.Sprintf("a question from codex's MCP server %s was declined: %s", server, message))
	return object{"action": decline}
}

func (s *session) turnDown(params json.RawMessage) object {
	var asked struct {
		Questions []struct{ ID, Question string }
	}
	_ = json.Unmarshal(params, &asked) // an unreadable question goes unanswered
	answers := object{}
	for _, q := range asked.Questions {
		answers[q.ID] = object{"answers": []string{unattended}}
		s.sink.Notice("codex asked a question, and was told to decide for itself: " + q.Question)
	}
	return answers
}

// loneRemove matches an `rm` in a shell whose words can mean nothing but themselves and file names.
var loneRemove = regexp.MustCompile(`^((?:/[\w.@+-]+)+/(?:ba|z)?sh) -l?c 'rm ([\w ./*@+,-]+)'$`)

// deletesWithin reports whether a command only deletes files below dir. Codex asks before each
// `rm -f`, and that request looks like one to run it outside the sandbox, so it must be safe there.
func deletesWithin(dir string, env []string, params json.RawMessage) bool {
	match := loneRemove.FindStringSubmatch(link.Text(params, "command"))
	root, err := filepath.EvalSymlinks(dir)
	if match == nil || err != nil || !trustedShell(match[1], root, env) {
		return false
	}
	for word := range strings.FieldsSeq(match[2]) {
		if strings.HasPrefix(word, "-") && !strings.ContainsAny(word, "/*") {
			continue
		}
		if strings.Contains(word, "..") || strings.Contains(word, ".*") || !below(root, absolute(link.Text(params, "cwd"), word)) {
			return false
		}
	}
	return true
}

// trustedShell rules out a shell that the agent made. Codex takes one from PATH for a user whose own
// it cannot use, such as nologin or fish.
func trustedShell(shell, root string, env []string) bool {
	if dir := filepath.Dir(shell); dir == "/bin" || dir == "/usr/bin" {
		return shell == filepath.Clean(shell)
	}
	onPath, err := proc.LookPath(filepath.Base(shell), root, env)
	return err == nil && onPath == shell && !below(root, shell) && !below(root, filepath.Dir(shell))
}

// below reports whether all that a pattern matches lies below root, with links followed.
func below(root, pattern string) bool {
	paths, err := filepath.Glob(pattern)
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		if err != nil || !strings.HasPrefix(target, root+string(os.PathSeparator)) {
			return false
		}
	}
	return err == nil && filepath.IsAbs(pattern)
}
