package codex

import (
	"encoding/json"
	"testing"
	"time"

	"example.com/runhost/harness"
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
