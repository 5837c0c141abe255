package codex

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/sessiontest"
)

func TestFailuresAreClassifiedByTheirFields(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		info, message string
		want          harness.Class
	}{
		{`{"httpConnectionFailed":{"httpStatusCode":401}}`, "unexpected status 401", harness.Auth},
		{`{"httpConnectionFailed":{"httpStatusCode":null}}`, "Connection refused", harness.Server},
		{`{"responseTooManyFailedAttempts":{"httpStatusCode":429}}`, "exceeded retry limit", harness.Limit},
		{`{"activeTurnNotSteerable":{"turnKind":"review"}}`, "", harness.Agent},
		{`"projectSpendLimitExceeded"`, "", harness.Limit},
		{`"serverOverloaded"`, "Selected model is at capacity.", harness.Server},
		{`"other"`, "stream disconnected before completion: EOF", harness.Server},
		{`"other"`, `{"detail": "The 'nope' model is not supported when using Codex with a ChatGPT account."}`, harness.Model},
		{`"other"`, `{"error":{"param":"reasoning.effort"}}`, harness.Model},
		{`"other"`, "429 rate limit: the model is not supported with this API key", harness.Agent},
		{`null`, "", harness.Agent},
	} {
		resets := time.Unix(1, 0)
		got := turnError{Message: tc.message, CodexErrorInfo: json.RawMessage(tc.info)}.classify(resets)
		if got.Class != tc.want || got.ResetsAt.Equal(resets) != (tc.want == harness.Limit) {
			t.Errorf("%s %q is %s, resetting at %v; want %s", tc.info, tc.message, got.Class, got.ResetsAt, tc.want)
		}
	}
}

func TestAnErrorThatCodexRetriesFailsNothing(t *testing.T) {
	t.Parallel()
	session, sink := newFake(t, dialogue{"turn/start": plays(reconnecting, reconnecting, says("final_answer", "done"), ended("completed"))}).open()
	if got := sessiontest.Answer(t, session, "Work."); got != "done" {
		t.Errorf("the answer is %q", got)
	}
	wantNotice(t, sink, "Reconnecting")
}

func TestATurnFails(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		lines []string
		class harness.Class
		says  []string
	}{
		"with its own message": {plays(note("turn/completed", `"turn":{"status":"failed","error":{"message":"bad API key in a file"}}`)), harness.Agent, []string{"bad API key"}},
		"interrupted unasked":  {plays(ended("interrupted")), harness.Agent, []string{"interrupted"}},
		"refused":              {[]string{refusal("too long")}, harness.Agent, []string{"too long"}},
		"before it starts":     {[]string{crash}, harness.Crash, []string{"exit status 1", "last words"}},
		"halfway":              {plays(says("commentary", "so far"), crash), harness.Crash, []string{"exit status 1", "last words"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			session, _ := newFake(t, dialogue{"turn/start": tc.lines}).open()
			for range 2 {
				_, err := session.Turn(harnesstest.Context(t), "Work.")
				sessiontest.WantFailure(t, err, tc.class, tc.says...)
			}
		})
	}
}

func TestALongRetryAfterIsCutShort(t *testing.T) {
	t.Parallel()
	r := newRig(t, harnesstest.Subscription, reply{Status: http.StatusTooManyRequests, Body: "{}", Headers: map[string]string{"Retry-After": "600"}})
	r.req.Args = []string{"-c", "model_providers.scripted.stream_max_retries=5"}
	opened, sink := r.open()
	opened.(*session).patience = 50 * time.Millisecond
	_, err := opened.Turn(harnesstest.Context(t), "Work.")
	sessiontest.WantFailure(t, err, harness.Limit, "429")
	wantNotice(t, sink, "retrying")
	if got := sessiontest.Answer(t, opened, "Try again."); got != "ok" {
		t.Errorf("the next turn answered %q", got)
	}
}
