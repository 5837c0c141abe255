package acp

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

// loginPatience bounds all tries to authenticate. A method that waits for a person after all never answers.
const loginPatience = 10 * time.Second

// noBrowser keeps such a method from opening one, in the agents that have a switch for it.
var noBrowser = []string{"NO_BROWSER=1", "NO_OPEN_BROWSER=1"}

func words(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) })
}

// The protocol marks only a terminal's methods, so what the others need is read from their words.
var (
	storedLogin = words(`cached|existing|stored|saved|^cursor_login\b`)
	byKey       = words(`key|token`)
	byPerson    = words(`log.?in|sign.?in|oauth|browser|device|chat.?gpt|terminal|gateway|vertex`)
	keyVariable = words(`^[^=]*(KEY|TOKEN)[^=]*=.`)
)

// unattended returns the ids of the methods that need no person. A stored login comes before a key, which
// is billed. A key's method needs a key in env, since an agent may make the method its user's default.
func unattended(methods []gjson.Result, env []string) []string {
	var stored, others []string
	for _, method := range methods {
		id, kind := method.Get("id").Str, cmp.Or(method.Get("type").Str, "agent")
		label := id + " " + method.Get("name").Str
		switch about := label + " " + method.Get("description").Str; {
		case kind == "env_var" && hasVariables(method, env):
			others = append(others, id)
		case id == "" || kind != "agent" || method.Get("_meta.terminal-auth").Exists():
		case storedLogin().MatchString(label) || storedLogin().MatchString(about) && !byPerson().MatchString(label):
			stored = append(stored, id)
		case byKey().MatchString(id):
			if slices.ContainsFunc(env, keyVariable().MatchString) {
				others = append(others, id)
			}
		case !byPerson().MatchString(about):
			others = append(others, id)
		}
	}
	return append(stored, others...)
}

func hasVariables(method gjson.Result, env []string) bool {
	return !slices.ContainsFunc(method.Get("vars").Array(), func(v gjson.Result) bool {
		return proc.Getenv(env, v.Get("name").Str) == "" && !v.Get("optional").Bool()
	})
}

// callLoggedIn makes a call, and again after each method of login that the agent accepts, while it demands one.
func (s *session) callLoggedIn(ctx context.Context, method string, params object) (gjson.Result, error) {
	answer, err := s.call(ctx, method, params)
	patience, cancel := context.WithTimeout(ctx, loginPatience)
	defer cancel()
	for _, id := range s.agent.unattended {
		if err == nil || patience.Err() != nil || harness.Classify(s.classify(err, harness.Agent)).Class != harness.Auth {
			break
		}
		if _, refused := s.call(patience, "authenticate", object{"methodId": id, "_meta": object{"headless": true}}); refused == nil {
			answer, err = s.call(ctx, method, params)
		}
	}
	return answer, err
}
