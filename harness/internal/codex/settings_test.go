package codex

import (
	"fmt"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
	"example.com/runhost/protocol"
)

// insert puts a line into config.toml, before the first that starts with key.
func (r *rig) insert(line, key string) {
	r.WriteFile(".codex/config.toml", strings.Replace(r.ReadFile(".codex/config.toml"), key, line+"\n"+key, 1))
}

func TestAProvidersOwnKeyIsNeverTakenForThePlan(t *testing.T) {
	t.Parallel()
	const key = "sk-made-up-for-the-provider"
	for _, setting := range []string{`experimental_bearer_token = "` + key + `"`, `env_key = "PROVIDER_KEY"`} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, harnesstest.Subscription)
			r.insert(setting, "requires_openai_auth")
			r.req.Env.Ambient, r.req.Env.Pass = append(r.Env(), "PROVIDER_KEY="+key), []string{"PROVIDER_KEY"}
			_, err := Harness{}.Check(harnesstest.Context(t), r.req)
			sessiontest.WantFailure(t, err, harness.Auth, "model_provider")

			r.req.Auth = protocol.AuthAPI
			session, sink := r.open()
			sessiontest.Answer(t, session, "Work.")
			if billing, used := sink.Identity().Billing, r.model.Last().Key; !billing.Billed || !strings.Contains(billing.Payer, "provider") || used != key {
				t.Errorf("billing is %+v with the key %q", billing, used)
			}
		})
	}
}

func TestSettingsThatCodexRejectsAreNeitherAnOutageNorAMissingKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	r.insert(`profile = "of-an-older-codex"`, "model_provider")
	for _, r.req.Auth = range []protocol.Auth{protocol.AuthSubscription, protocol.AuthAPI} {
		_, err := Harness{}.Check(harnesstest.Context(t), r.req)
		sessiontest.WantFailure(t, err, harness.Agent, "settings", "of-an-older-codex")
	}
}

// Codex would write them in the background, at no certain time, so the test asks for the switch.
func TestMemoriesAreOffSinceTheirRequestsAreNeverReported(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	r.insert("memories = true", "plugins")
	opened, _ := r.open()
	var answer struct {
		Config struct{ Features struct{ Memories *bool } }
	}
	err := opened.(*session).conn.Call(harnesstest.Context(t), "config/read", object{}, &answer)
	if on := answer.Config.Features.Memories; err != nil || on == nil || *on {
		t.Errorf("Codex does not say that memories are off: %v", err)
	}
}

// hook installs a hook of the user's own, and trusts it as the user would have.
func (r *rig) hook(event, command string) {
	r.t.Helper()
	r.WriteFile(".codex/hooks.json", fmt.Sprintf(`{"hooks":{%q:[{"hooks":[{"type":"command","command":%q}]}]}}`, event, command))
	opened, _ := r.open()
	defer sessiontest.Close(r.t, opened)
	var list struct {
		Data [1]struct {
			Hooks [1]struct{ Key, CurrentHash string }
		}
	}
	if err := opened.(*session).conn.Call(harnesstest.Context(r.t), "hooks/list", object{}, &list); err != nil {
		r.t.Fatal(err)
	}
	r.configure(fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = %q\n", list.Data[0].Hooks[0].Key, list.Data[0].Hooks[0].CurrentHash))
}

func TestAPromptThatAHookRefusesIsNoAnswer(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription)
	r.hook("UserPromptSubmit", "if grep -q forbidden; then echo the-reason >&2; exit 2; fi")
	session, _ := r.open()
	_, err := session.Turn(harnesstest.Context(t), "Do the forbidden.")
	sessiontest.WantFailure(t, err, harness.Agent, "hook", "the-reason")
	if got := sessiontest.Answer(t, session, "Work."); got != "ok" {
		t.Errorf("the next turn answered %q", got)
	}
}
