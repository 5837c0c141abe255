package cursor

import (
	"strings"
	"testing"

	"example.com/runhost/harness/internal/fuzztest"
	"example.com/runhost/harness/internal/sessiontest"
)

func FuzzEvents(f *testing.F) {
	f.Add(`{"type":"assistant","timestamp_ms":1,"message":{"content":[{"text":"a"}]}}` + "\n" + `{"type":"result","usage":{"inputTokens":-1}}`)
	f.Add(`{"type":"tool_call","subtype":"completed","call_id":"c","tool_call":{"function":{"name":"f","arguments":"{}"}}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		sink := new(sessiontest.Sink)
		turn := newTurn(newSession(fuzztest.Request(), sink), 0)
		_ = turn.read(strings.NewReader(stream), func() {}) // a changed chat is an error, and as good an end as any
		turn.finish()
		fuzztest.WantWellFormed(t, sink)
		fuzztest.WantCallsFinished(t, sink)
	})
}
