package cursor

import (
	"encoding/json"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/protocol"
)

func FuzzEvents(f *testing.F) {
	f.Add(`{"type":"assistant","timestamp_ms":1,"message":{"content":[{"text":"a"}]}}` + "\n" + `{"type":"result","usage":{"inputTokens":-1}}`)
	f.Add(`{"type":"tool_call","subtype":"completed","call_id":"c","tool_call":{"function":{"name":"f","arguments":"{}"}}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		sink := new(harnesstest.Sink)
		turn := newTurn(newSession(harness.Request{Deltas: true}, sink), 0)
		_ = turn.read(strings.NewReader(stream), func() {}) // a changed chat is an error, and as good an end as any
		turn.finish()
		started, finished := harnesstest.EventsOf[protocol.ToolStarted](sink), harnesstest.EventsOf[protocol.ToolFinished](sink)
		if _, err := json.Marshal(sink.Events()); err != nil || len(started) != len(finished) || sink.Tokens().Total() < 0 {
			t.Fatalf("%d calls started and %d finished, for %+v: %v", len(started), len(finished), sink.Tokens(), err)
		}
	})
}
