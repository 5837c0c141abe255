package pi

import (
	"encoding/json"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
)

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(_ *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			return Harness{}, m.Pi(nil)
		},
		Lacks:     harnesstest.ResetTime,
		LoginMend: "/login",
	})
}

// Pi's files, below HOME.
const (
	settingsFile = ".pi/agent/settings.json"
	modelsFile   = ".pi/agent/models.json"
	authFile     = ".pi/agent/auth.json"
)

func asJSON(t *testing.T, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

type reply = harnesstest.Reply
