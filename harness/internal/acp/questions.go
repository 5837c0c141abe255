package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/jsonrpc"
)

// request answers the agent's requests for permission. It offers no other method.
func (f *feed) request(r *jsonrpc.Request) bool {
	if r.Method != "session/request_permission" {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	outcome := object{"outcome": "cancelled"}
	if f.turn.running() {
		if option, ok := optionOfKind(r.Params, f.decide(parseUpdate(r.Params))); ok {
			outcome = object{"outcome": "selected", "optionId": option}
		}
	}
	r.Reply(object{"outcome": outcome})
	return true
}

// decide returns the kinds of option that answer a request for permission, best first. A lasting
// answer comes last, since the agent may store it in the user's settings.
func (f *feed) decide(u update) []string {
	call := f.openCall(u)
	described := cmp.Or(call, new(toolCall))
	described.merge(u)
	harmless := slices.Contains([]string{"read", "search", "think"}, described.kind)
	if f.access == harness.Write || f.access == harness.ReadOnly && harmless {
		if call != nil {
			f.start(call)
		}
		return []string{"allow_once", "allow_always"}
	}
	f.sink.Notice(fmt.Sprintf("%s was refused permission for %q, since it may not write", f.name, cmp.Or(described.title, described.kind)))
	if call != nil {
		f.finish(call, json.RawMessage(`"permission refused"`), true)
	}
	return []string{"reject_once", "reject_always"}
}

// optionOfKind picks by kind, since each agent has ids of its own.
func optionOfKind(params []byte, kinds []string) (id string, ok bool) {
	options := gjson.GetBytes(params, "options").Array()
	for _, kind := range kinds {
		for _, option := range options {
			if option.Get("kind").Str == kind {
				return option.Get("optionId").Str, true
			}
		}
	}
	return "", false
}
