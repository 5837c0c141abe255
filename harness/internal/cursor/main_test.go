package cursor_test

import (
	"os"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/cursor"
)

func TestMain(m *testing.M) {
	harnesstest.RunFakes(map[string]func() int{"agent": fakeCursor})
	os.Exit(m.Run())
}

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(t *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			server := harnesstest.NewServer(t, nil)
			m.WriteFile("server", server.URL)
			m.Fake("agent")
			return cursor.Harness{}, server
		},
		Lacks: harnesstest.HostTools | harnesstest.Steering | harnesstest.Pausing | harnesstest.ExactStop |
			harnesstest.LiveUsage | harnesstest.ResetTime,
		LoginMend: "agent login",
	})
}

const (
	initEvent   = `echo '{"type":"system","subtype":"init","session_id":"chat","model":"Auto"}'; `
	resultEvent = `echo '{"type":"result","is_error":false,"result":"Done.","usage":{"inputTokens":7}}'; `
)

// scripted installs a CLI that is logged in, and runs script for a turn.
func scripted(t *testing.T, script string) (*harnesstest.Machine, harness.Request) {
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	m.Script("cursor-agent", `case $1 in status|models) echo '✓ Logged in as someone'; exit; esac; `+script)
	return m, m.Request(m.Dir())
}
