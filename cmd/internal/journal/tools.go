package journal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/protocol"
)

// toolKinds knows the tools of Pi, Claude Code, Codex and Cursor and the kinds of ACP, by
// their names in lower case.
var toolKinds = map[string]Kind{
	"bash": KindCommand, "command": KindCommand, "shell": KindCommand, "execute": KindCommand, "powershell": KindCommand,
	"read": KindRead, "ls": KindRead, "image_view": KindRead,
	"write": KindWrite,
	"edit":  KindEdit, "multiedit": KindEdit, "notebookedit": KindEdit, "move": KindEdit,
	"delete": KindDelete,
	"grep":   KindSearch, "glob": KindSearch, "find": KindSearch, "search": KindSearch, "semsearch": KindSearch,
	"websearch": KindWeb, "web_search": KindWeb, "webfetch": KindWeb, "fetch": KindWeb,
	"agent": KindDelegate, "task": KindDelegate, "subagent": KindDelegate,
	"todowrite": KindPlan, "updatetodos": KindPlan, "taskcreate": KindPlan, "taskupdate": KindPlan, "plan": KindPlan, "think": KindPlan,
}

// The keys of a tool's input that name what it works on, best first.
var (
	pathKeys    = []string{"file_path", "path", "filePath", "notebook_path", "locations.0.path", "title"}
	contentKeys = []string{"content", "fileText", "contents", "streamContent"}
	subjectKeys = map[Kind][]string{
		KindCommand:  {"command", "cmd", "title"},
		KindSearch:   {"pattern", "globPattern", "query", "title"},
		KindWeb:      {"query", "searchTerm", "url", "title"},
		KindDelegate: {"description", "task", "prompt"},
		KindPlan:     {`todos.#(status=="in_progress").content`, "todos.0.content", "subject", "title"},
		KindTool:     {"title", "description"},
	}
	outputKeys = []string{"aggregatedOutput", "content", "result.content", "success.stdout", "success.content", "rejected.reason", "stdout", "output", "error.message", "error", "text"}
)

// agentActivity decodes text or a tool call, and returns its words too.
func (e *Entry) agentActivity() (a Activity, text string) {
	switch e.tag {
	case tagText:
		text = e.field("text").Str
		a = Activity{Kind: KindSay, Subject: text}
	case tagToolStarted:
		if a = e.toolActivity(); a.Kind == KindCommand || a.Kind == KindDelegate {
			text = a.Subject
		}
	case tagToolFinished:
		const depth = 4
		text = textWithin(e.field("output"), depth)
		a = Activity{Kind: KindResult, Name: e.field("tool").Str, Bytes: protocol.FullSize(text), Failed: e.field("isError").Bool()}
		if a.Failed {
			a.Subject = text
		}
	}
	return a, text
}

func (e *Entry) toolActivity() Activity {
	name, input := e.field("tool").Str, e.field("input")
	a := Activity{Kind: cmp.Or(toolKinds[strings.TrimSuffix(strings.ToLower(name), "toolcall")], KindTool), Name: name}
	switch {
	case name == "file_change":
		return e.fileChange(input.Get("changes").Array())
	case name == "mcp_tool" || name == "dynamic_tool":
		a.Name = cmp.Or(strings.TrimPrefix(input.Get("server").Str+"."+input.Get("tool").Str, "."), name)
	case subjectKeys[a.Kind] != nil:
		a.Subject = unwrapShell(firstString(input, subjectKeys[a.Kind]))
	default:
		a.Subject = e.relative(firstString(input, pathKeys))
		if content := firstString(input, contentKeys); content != "" && a.Kind != KindRead {
			a.Kind, a.Bytes = KindWrite, protocol.FullSize(content)
		}
	}
	return a
}

// fileChange reads Codex's one tool for adding, editing and deleting any number of files.
func (e *Entry) fileChange(changes []gjson.Result) Activity {
	a := Activity{Kind: KindEdit, Name: "file_change"}
	if len(changes) == 0 {
		return a
	}
	a.Subject = e.relative(changes[0].Get("path").Str)
	switch kind := changes[0].Get("kind.type").Str; {
	case len(changes) > 1:
		a.Subject += fmt.Sprintf(" and %d more", len(changes)-1)
	case kind == "add":
		a.Kind, a.Bytes = KindWrite, protocol.FullSize(changes[0].Get("diff").Str)
	case kind == "delete":
		a.Kind = KindDelete
	}
	return a
}

func firstString(object gjson.Result, keys []string) string {
	for _, key := range keys {
		if text := object.Get(key).Str; text != "" {
			return text
		}
	}
	return ""
}

// textWithin finds the words in a result: a string, a list of text blocks, or an object around either.
func textWithin(value gjson.Result, depth int) string {
	switch {
	case depth == 0:
	case value.IsArray():
		var parts []string
		for _, block := range value.Array() {
			if text := textWithin(block, depth-1); text != "" {
				parts = append(parts, text)
			}
		}
		return strings.Join(parts, "\n")
	case value.IsObject():
		for _, key := range outputKeys {
			if text := textWithin(value.Get(key), depth-1); text != "" {
				return text
			}
		}
	}
	return value.Str
}

func (e *Entry) relative(path string) string {
	if rest, inside := strings.CutPrefix(path, e.workDir); inside && e.workDir != "" && len(rest) > 1 && strings.ContainsAny(rest[:1], `/\`) {
		return rest[1:]
	}
	return path
}

// unwrapShell takes off the "/bin/bash -lc '…'" that Codex puts around a command, where that
// needs no unquoting.
func unwrapShell(command string) string {
	shell, script, wrapped := strings.Cut(command, " -lc ")
	if !wrapped || !strings.HasSuffix(shell, "sh") || strings.Contains(shell, " ") {
		return command
	}
	for _, quote := range []string{`'`, `"`, ""} {
		inner := strings.TrimSuffix(strings.TrimPrefix(script, quote), quote)
		if len(inner) == len(script)-2*len(quote) && !strings.ContainsAny(inner, cmp.Or(quote, `'"`)) {
			return inner
		}
	}
	return command
}
