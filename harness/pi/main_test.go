package pi

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/proc"
)

func TestMain(m *testing.M) {
	proc.Main()
	os.Exit(m.Run())
}

func TestContract(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(_ *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			return Harness{}, m.Pi(nil)
		},
		Lacks: harnesstest.ResetTime,
	})
}

// wantFailure expects an error of the given class whose message has each phrase.
func wantFailure(t *testing.T, err error, class harness.Class, phrases ...string) *harness.Error {
	t.Helper()
	failure := harnesstest.WantClass(t, err, class)
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error is %q, want it to say %q", err, phrase)
		}
	}
	return failure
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
