package journal_test

import (
	"encoding/json"
	"testing"

	"example.com/runhost/cmd/internal/journal"
	"example.com/runhost/protocol"
)

func TestEachAgentsToolsAreUnderstood(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		tool, input string
		kind        journal.Kind
		subject     string
		bytes       int64
	}{
		{"bash", `{"command":"echo hi\necho ho"}`, "command", "echo hi …", 0},
		{"write", `{"path":"a.txt","content":"hi\n"}`, "write", "a.txt", 3},
		{"Write", `{"file_path":"/ws/r1/d/a.csv","content":"a… [shortened from 1200000 bytes]"}`, "write", "d/a.csv", 1200000},
		{"Read", `{"file_path":"/ws/r10/a"}`, "read", "/ws/r10/a", 0},
		{"Edit", `{"file_path":"/ws/r1/a","old_string":"x","new_string":"y"}`, "edit", "a", 0},
		{"Grep", `{"pattern":"TODO","path":"."}`, "search", "TODO", 0},
		{"Agent", `{"description":"Review","prompt":"Look closely"}`, "delegate", "Review", 0},
		{"TodoWrite", `{"todos":[{"content":"a","status":"completed"},{"content":"b","status":"in_progress"}]}`, "plan", "b", 0},
		{"command", `{"type":"commandExecution","command":"/bin/bash -lc 'echo hello'"}`, "command", "echo hello", 0},
		{"command", `{"command":"/bin/bash -lc 'a' && 'b'"}`, "command", "/bin/bash -lc 'a' && 'b'", 0},
		{"file_change", `{"changes":[{"path":"/ws/r1/a.txt","kind":{"type":"add"},"diff":"hi\n"}]}`, "write", "a.txt", 3},
		{"file_change", `{"changes":[{"path":"a"},{"path":"b"}]}`, "edit", "a and 1 more", 0},
		{"web_search", `{"query":"go flock"}`, "web", "go flock", 0},
		{"mcp_tool", `{"server":"host","tool":"budget"}`, "tool", "", 0},
		{"write", `{"path":"a","fileText":"four"}`, "write", "a", 4},
		{"execute", `{"title":"make"}`, "command", "make", 0},
		{"subagent", `{"task":"Fix it"}`, "delegate", "Fix it", 0},
		{"invented", `null`, "tool", "", 0},
	} {
		s := started(t)
		s.Event(s.Parent, protocol.ToolStarted{Tool: c.tool, Input: json.RawMessage(c.input)})
		if got := lastActivity(stateOf(s, true)); got.Kind != c.kind || got.Subject != c.subject || got.Bytes != c.bytes {
			t.Errorf("%s %s: %+v", c.tool, c.input, got)
		}
	}
}

func TestTheWordsOfAResultAreFoundInEachShape(t *testing.T) {
	t.Parallel()
	s := started(t)
	for _, output := range []string{
		`"no"`, `[{"type":"text","text":"no"}]`, `{"content":[{"type":"text","text":"no"}],"details":{}}`,
		`{"aggregatedOutput":"no\n","exitCode":1}`, `{"result":null,"error":{"message":"no"}}`, `{"success":{"stdout":"no"}}`,
	} {
		s.Event(s.Parent, protocol.ToolFinished{Tool: "bash", Output: json.RawMessage(output), IsError: true})
		equal(t, output, lastActivity(stateOf(s, true)).Subject, "no")
	}
}

func lastActivity(s journal.State) journal.Activity { return s.Recent[len(s.Recent)-1] }
