package harness

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/protocol"
)

// Vocabulary says how an agent's tool calls read in a summary. The zero value shows each by its name.
type Vocabulary struct {
	Tools   map[string]CallReader // by the tool's name in lower case
	Results []string              // dotted paths to the words in a tool's output, tried before the usual ones
}

// A CallReader sums up a tool call from its JSON input. A [CallKind] is one, for input with the usual keys.
type CallReader interface {
	ReadCall(input string) Call
}

// Call is a tool call without its payload.
type Call struct {
	Kind    CallKind
	Name    string // empty for the tool's own
	Subject string // the path, command or query
	Bytes   int64  // written
}

// CallKind says what a call does. Its values are stored in a run's state.
type CallKind string

// The kinds of call.
const (
	CallCommand  CallKind = "command"
	CallRead     CallKind = "read"
	CallWrite    CallKind = "write"
	CallEdit     CallKind = "edit"
	CallDelete   CallKind = "delete"
	CallSearch   CallKind = "search"
	CallWeb      CallKind = "web"
	CallDelegate CallKind = "delegate"
	CallPlan     CallKind = "plan"
	CallOther    CallKind = "tool"
)

// The usual keys of a tool's input and output, best first.
var (
	pathKeys    = []string{"file_path", "path", "filePath", "notebook_path", "locations.0.path", "title"}
	contentKeys = []string{"content", "fileText", "contents", "streamContent"}
	subjectKeys = map[CallKind][]string{
		CallCommand:  {"command", "cmd", "title"},
		CallSearch:   {"pattern", "globPattern", "query", "title"},
		CallWeb:      {"query", "searchTerm", "url", "title"},
		CallDelegate: {"description", "task", "prompt"},
		CallPlan:     {`todos.#(status=="in_progress").content`, "todos.0.content", "subject", "title"},
		CallOther:    {"title", "description"},
	}
	resultKeys = []string{"content", "stdout", "output", "error.message", "error", "text"}
)

// Call sums up a call of the named tool with the given JSON input.
func (v Vocabulary) Call(tool, input string) Call {
	reader, known := v.Tools[strings.TrimSuffix(strings.ToLower(tool), "toolcall")]
	if !known {
		reader = CallOther
	}
	call := reader.ReadCall(input)
	call.Name = cmp.Or(call.Name, tool)
	return call
}

// Result finds the words in a tool's JSON output: a string, a list of text blocks, or an object around either.
func (v Vocabulary) Result(output string) string {
	const depth = 4
	return v.textWithin(gjson.Parse(output), depth)
}

func (v Vocabulary) textWithin(value gjson.Result, depth int) string {
	switch {
	case depth == 0:
	case value.IsArray():
		var parts []string
		for _, block := range value.Array() {
			if text := v.textWithin(block, depth-1); text != "" {
				parts = append(parts, text)
			}
		}
		return strings.Join(parts, "\n")
	case value.IsObject():
		for _, key := range slices.Concat(v.Results, resultKeys) {
			if text := v.textWithin(value.Get(key), depth-1); text != "" {
				return text
			}
		}
	}
	return value.Str
}

// IsOnFile reports whether the subject of such a call is a path.
func (k CallKind) IsOnFile() bool { return subjectKeys[k] == nil }

// ReadCall implements [CallReader]. A call that brings a file's whole content is a write.
func (k CallKind) ReadCall(input string) Call {
	if !k.IsOnFile() {
		return Call{Kind: k, Subject: unwrapShell(firstString(input, subjectKeys[k]))}
	}
	call := Call{Kind: k, Subject: firstString(input, pathKeys)}
	if content := firstString(input, contentKeys); content != "" && k != CallRead {
		call.Kind, call.Bytes = CallWrite, protocol.FullSize(content)
	}
	return call
}

func firstString(object string, keys []string) string {
	for _, key := range keys {
		if text := gjson.Get(object, key).Str; text != "" {
			return text
		}
	}
	return ""
}

// unwrapShell takes off the "/bin/bash -lc '…'" that some agents put around a command, where that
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
