package acp_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/internal/acp"
	"example.com/runhost/harness/internal/command"
)

func TestMain(m *testing.M) {
	harnesstest.RunFakes(map[string]func() int{"fake-agent": fakeAgent, "flood-agent": floodAgent})
	os.Exit(m.Run())
}

func row(program string, args ...string) acp.Harness {
	return acp.Harness{Program: command.Program{Command: program, Args: args, Grace: 2 * time.Second}}
}

func TestSuite(t *testing.T) {
	t.Parallel()
	harnesstest.Suite(t, harnesstest.Subject{
		SetUp: func(t *testing.T, m *harnesstest.Machine, _ *harness.Request) (harness.Harness, *harnesstest.Server) {
			server := harnesstest.NewServer(t, nil)
			return row(m.Fake("fake-agent"), server.URL), server
		},
		Lacks: harnesstest.HostTools | harnesstest.ExactStop | harnesstest.LiveUsage | harnesstest.ResetTime,
	})
}

const (
	hello   = `"result":{"protocolVersion":1,"agentCapabilities":{"sessionCapabilities":{"resume":{}}},"authMethods":[{"name":"Run x login"}]}`
	created = `"result":{"sessionId":"s"}`
	ended   = `"result":{"stopReason":"end_turn"}`
)

// scripted returns an agent that answers its requests in order, and keeps them in ~/requests. Each step
// is the rest of an answer, after any lines that go before it. Then the agent runs the shell script last.
func scripted(t *testing.T, last string, steps ...string) (*harnesstest.Machine, acp.Harness, harness.Request) {
	m := harnesstest.NewMachine(t)
	t.Cleanup(m.WantNoSurvivors)
	var script strings.Builder
	script.WriteString("trap '' TERM; ") // on a busy machine it may still be reading when it is closed
	for i, step := range steps {
		cut := strings.LastIndex(step, "\n") + 1
		lines := fmt.Sprintf(`%s{"id":%d,%s}`, step[:cut], i+1, step[cut:])
		fmt.Fprintf(&script, "read -r line || exit; echo \"$line\" >>~/requests; printf '%%s\\n' %s\n", harnesstest.Quote(lines))
	}
	return m, row(m.Script("agent", script.String()+last)), m.Request(m.Dir())
}

const drain = "cat >>~/requests"

func update(fields string) string {
	return `{"method":"session/update","params":{"sessionId":"s","update":{` + fields + "}}}\n"
}

func cost(amount string) string {
	return update(`"sessionUpdate":"usage_update","used":9,"cost":{"currency":"USD","amount":` + amount + `}`)
}
