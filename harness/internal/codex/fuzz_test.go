package codex

import (
	"reflect"
	"strings"
	"testing"

	"example.com/runhost/harness/internal/fuzztest"
	"example.com/runhost/harness/internal/jsonrpc"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/internal/sessiontest"
)

func FuzzNotifications(f *testing.F) {
	f.Add(strings.Join(plays(
		note("item/started", `"item":{"type":"commandExecution","id":"c"}`), note("item/agentMessage/delta", `"delta":"a"`),
		note("rawResponseItem/completed", `"item":{"type":"function_call"}`), used(1), reconnecting,
		note("rawResponse/completed", `"usage":{"inputTokens":5,"cachedInputTokens":9,"outputTokens":-1}`),
		note("item/completed", `"item":{"id":"c","status":"failed"}`), says("final_answer", "done"), ended("completed"),
	), "\n"))
	f.Add(strings.Join(plays(
		elsewhere(note("turn/started", `"turn":{"id":"U"}`)), note("model/rerouted", `"toModel":"m"`), note("account/updated", `"authMode":null`),
		note("account/rateLimits/updated", `"rateLimits":{"primary":{"usedPercent":100,"resetsAt":4102444800},"credits":{"hasCredits":true}}`),
		note("turn/completed", `"turn":{"status":"failed","error":{"codexErrorInfo":{"http":{"httpStatusCode":429}}}}`),
	), "\n"))
	f.Add(note("account/rateLimits/updated", `"rateLimits":{"primary":{"usedPercent":-1,"windowDurationMins":-1,"resetsAt":99999999999999}}`))
	f.Add(note("rawResponse/completed", `"usage":{"inputTokens":-9223372036854775807,"cachedInputTokens":9}`))
	gone := fuzztest.EndedLink(f)
	f.Fuzz(func(t *testing.T, stream string) {
		sink := new(sessiontest.Sink)
		s := newSession(fuzztest.Request(), sink)
		s.server, s.threadID = &server{link: gone, conn: jsonrpc.New(gone, jsonrpc.Bare)}, "T"
		turn, err := s.begin(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for message := range fuzztest.Messages(stream) {
			s.notified(link.Text(message, "method"), link.Field(message, "params"))
		}
		_, _ = s.finish(turn, nil) // a failure is as good an end as any
		fuzztest.WantWellFormed(t, sink)
		fuzztest.WantCallsFinished(t, sink)
	})
}

func FuzzParseArgs(f *testing.F) {
	for _, seed := range []string{"", "-", "-s read-only", "-c =", "--config=a=b -mx", "--add-dir= --yolo", "-c-o=x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		opts, err := parseArgs(strings.Split(line, " "))
		if err != nil {
			return
		}
		if again, err := parseArgs(opts.flags); err != nil || !reflect.DeepEqual(again, options{flags: opts.flags}) {
			t.Errorf("%q passes on %q, which mean %+v, %v", line, opts.flags, again, err)
		}
	})
}
