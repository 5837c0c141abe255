package codex

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

var vocabulary = harness.Vocabulary{
	Tools: map[string]harness.CallReader{
		"command": harness.CallCommand, "image_view": harness.CallRead, "web_search": harness.CallWeb,
		"file_change": fileChangeReader{}, "mcp_tool": namedToolReader{}, "dynamic_tool": namedToolReader{},
	},
	Results: []string{"aggregatedOutput", "result.content"},
}

// fileChangeReader reads Codex's one tool for adding, editing and deleting any number of files.
type fileChangeReader struct{}

func (fileChangeReader) ReadCall(input string) harness.Call {
	changes := gjson.Get(input, "changes").Array()
	if len(changes) == 0 {
		return harness.Call{Kind: harness.CallEdit}
	}
	call := harness.Call{Kind: harness.CallEdit, Subject: changes[0].Get("path").Str}
	switch kind := changes[0].Get("kind.type").Str; {
	case len(changes) > 1:
		call.Subject += fmt.Sprintf(" and %d more", len(changes)-1)
	case kind == "add":
		call.Kind, call.Bytes = harness.CallWrite, protocol.FullSize(changes[0].Get("diff").Str)
	case kind == "delete":
		call.Kind = harness.CallDelete
	}
	return call
}

// namedToolReader reads a call whose input names the real tool.
type namedToolReader struct{}

func (namedToolReader) ReadCall(input string) harness.Call {
	name := gjson.Get(input, "server").Str + "." + gjson.Get(input, "tool").Str
	return harness.Call{Kind: harness.CallOther, Name: strings.TrimPrefix(name, ".")}
}
