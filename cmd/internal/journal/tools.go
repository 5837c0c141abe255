package journal

import (
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/protocol"
)

// agentActivity decodes text or a tool call, and returns its words too.
func (e *Entry) agentActivity() (a Activity, text string) {
	switch e.tag {
	case tagText:
		text = e.field("text").Str
		a = Activity{Kind: KindSay, Subject: text}
	case tagToolStarted:
		call := builtin.Vocabulary().Call(e.field("tool").Str, e.field("input").Raw)
		a = Activity{Kind: Kind(call.Kind), Name: call.Name, Subject: call.Subject, Bytes: call.Bytes}
		if call.Kind.IsOnFile() {
			a.Subject = e.relative(a.Subject)
		} else if call.Kind == harness.CallCommand || call.Kind == harness.CallDelegate {
			text = a.Subject
		}
	case tagToolFinished:
		text = builtin.Vocabulary().Result(e.field("output").Raw)
		a = Activity{Kind: KindResult, Name: e.field("tool").Str, Bytes: protocol.FullSize(text), Failed: e.field("isError").Bool()}
		if a.Failed {
			a.Subject = text
		}
	}
	return a, text
}

func (e *Entry) relative(path string) string {
	if rest, inside := strings.CutPrefix(path, e.workDir); inside && e.workDir != "" && len(rest) > 1 && strings.ContainsAny(rest[:1], `/\`) {
		return rest[1:]
	}
	return path
}
