package link

import (
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

// CheckSink returns the sink of a session that is opened only as a check. It passes on the notices alone.
func CheckSink(req harness.Request) harness.Sink {
	if req.CheckNotice == nil {
		return Discard
	}
	return noticeSink{notice: req.CheckNotice}
}

type noticeSink struct {
	discard
	notice func(string)
}

func (s noticeSink) Notice(message string) { s.notice(message) }

// Discard is a sink that keeps nothing.
var Discard harness.Sink = discard{}

type discard struct{}

func (discard) Identify(harness.Identity) {}
func (discard) Working()                  {}
func (discard) Event(protocol.Event)      {}
func (discard) Usage(harness.Usage)       {}
func (discard) Notice(string)             {}

// NoteWithheld tells sink of each variable that the user set and named, but that is missing from given,
// the environment of an agent. Only those that decide who pays are ever left out.
func NoteWithheld(sink harness.Sink, env proc.Environment, given []string) {
	for _, pair := range env.Only(env.Pass) {
		if name, value, _ := strings.Cut(pair, "="); value != "" && !slices.Contains(given, pair) {
			sink.Notice(name + " is withheld, because it could change who pays; that is set by the route's auth")
		}
	}
}

// KeyAdvice is for the end of a message that nobody is logged in. It names the first of the keys that
// is set, and is empty if none is.
func KeyAdvice(env proc.Environment, keys ...string) string {
	for _, key := range keys {
		if env.Get(key) != "" {
			return "; to pay by the token with your " + key + ", pass `--auth api`"
		}
	}
	return ""
}
