package pi

import (
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/fuzztest"
	"example.com/runhost/harness/internal/sessiontest"
)

func FuzzClassify(f *testing.F) {
	for message := range classes {
		f.Add(message, 0)
	}
	f.Add("You have hit your ChatGPT usage limit. Try again in ~180 min.", 429)
	f.Fuzz(func(t *testing.T, message string, status int) {
		failure := classify(message, status)
		if !strings.Contains(failure.Error(), strings.TrimSpace(message)) {
			t.Errorf("%q has lost the cause %q", failure, message)
		}
		if failure.Class != harness.Limit && !failure.ResetsAt.IsZero() {
			t.Errorf("a failure of class %s has a reset time", failure.Class)
		}
	})
}

func FuzzHandle(f *testing.F) {
	f.Add(`{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"a"}],"usage":{"input":-1,"cost":{"total":-2}}}}`)
	f.Add(`{"type":"tool_execution_start","toolCallId":"c"}`)
	f.Add(`{"type":"tool_execution_end","toolCallId":"c","result":{"details":{}}}`)
	f.Add(`{"type":"extension_ui_request","method":"input","title":"runhost-tool","placeholder":"{"}`)
	f.Add(`{"type":"auto_retry_start","attempt":9,"delayMs":1e300}`)
	gone := fuzztest.EndedLink(f)
	f.Fuzz(func(t *testing.T, stream string) {
		sink := new(sessiontest.Sink)
		s := &session{req: fuzztest.Request(), sink: sink, link: gone, turn: newTurn(t.Context())}
		for message := range fuzztest.Messages(stream) {
			s.handle(message)
		}
		fuzztest.WantWellFormed(t, sink)
	})
}
