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
		{"bash", `{"command":"echo hi\necho ho"}`, journal.KindCommand, "echo hi …", 0},
		{"write", `{"path":"a.txt","content":"hi\n"}`, journal.KindWrite, "a.txt", 3},
		{"Write", `{"file_path":"/ws/r1/d/a.csv","content":"a… [shortened from 1200000 bytes]"}`, journal.KindWrite, "d/a.csv", 1200000},
		{"Read", `{"file_path":"/ws/r10/a"}`, journal.KindRead, "/ws/r10/a", 0},
		{"Edit", `{"file_path":"/ws/r1/a","old_string":"x","new_string":"y"}`, journal.KindEdit, "a", 0},
		{"Grep", `{"pattern":"TODO","path":"."}`, journal.KindSearch, "TODO", 0},
		{"Agent", `{"description":"Review","prompt":"Look closely"}`, journal.KindDelegate, "Review", 0},
		{"TodoWrite", `{"todos":[{"content":"a","status":"completed"},{"content":"b","status":"in_progress"}]}`, journal.KindPlan, "b", 0},
		{"command", `{"type":"commandExecution","command":"/bin/bash -lc 'echo hello'"}`, journal.KindCommand, "echo hello", 0},
		{"command", `{"command":"/bin/bash -lc 'a' && 'b'"}`, journal.KindCommand, "/bin/bash -lc 'a' && 'b'", 0},
		{"file_change", `{"changes":[{"path":"/ws/r1/a.txt","kind":{"type":"add"},"diff":"hi\n"}]}`, journal.KindWrite, "a.txt", 3},
		{"file_change", `{"changes":[{"path":"a"},{"path":"b"}]}`, journal.KindEdit, "a and 1 more", 0},
		{"web_search", `{"query":"go flock"}`, journal.KindWeb, "go flock", 0},
		{"mcp_tool", `{"server":"host","tool":"budget"}`, journal.KindTool, "", 0},
		{"write", `{"path":"a","fileText":"four"}`, journal.KindWrite, "a", 4},
		{"execute", `{"title":"make"}`, journal.KindCommand, "make", 0},
		{"subagent", `{"task":"Fix it"}`, journal.KindDelegate, "Fix it", 0},
		{"invented", `null`, journal.KindTool, "", 0},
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
