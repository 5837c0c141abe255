package claude

import (
	"encoding/json"
	"log/slog"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

// FuzzRelay feeds the kinds of message that need no reply. Each comes twice, which must not count twice.
func FuzzRelay(f *testing.F) {
	f.Add(`{"message":{"content":[{"type":"text","text":"Hi"},{"type":"tool_use","id":"1","name":"Bash","input":{}}]}}`)
	f.Add(`{"message":{"content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"text"}],"is_error":true}]}}`)
	f.Add(`{"subtype":"success","modelUsage":{"m":{"inputTokens":5,"outputTokens":-1,"costUSD":0.00030000000000000003}}}`)
	f.Add(`{"error":"rate_limit","api_error_params":{"rate_limit_info":{"resetsAt":1e30}},"permission_denials":[{}]}`)
	f.Add(`{"request_id":"1","request":{"subtype":"mcp_message","message":{"id":null,"params":[]}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		message := []byte(line)
		if !json.Valid(message) {
			t.Skip("the link passes on only valid JSON")
		}
		parseMCP(parseQuestion(message))
		sink := new(harnesstest.Sink)
		r := newRelay(&session{sink: sink, req: harness.Request{Log: slog.New(slog.DiscardHandler)}}, harness.Identity{}, nil)
		feed := func() {
			for _, kind := range []string{"assistant", "user", "result"} {
				r.handle(kind, message)
			}
		}
		feed()
		once := sink.Usages()
		feed()
		if twice := sink.Usages(); len(twice) != len(once) {
			t.Errorf("a repeat turned %+v into %+v", once, twice)
		}
		for _, u := range once {
			if min(u.Tokens.Input, u.Tokens.Output, u.Tokens.CacheRead, u.Tokens.CacheWrite, int64(u.Cost)) < 0 {
				t.Errorf("the increment %+v is negative", u)
			}
		}
		if _, err := json.Marshal([]any{harnesstest.EventsOf[protocol.ToolStarted](sink), harnesstest.EventsOf[protocol.ToolFinished](sink)}); err != nil {
			t.Errorf("an event is not valid JSON: %v", err)
		}
	})
}
