package acp_test

import (
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/host/budget"
	"example.com/runhost/protocol"
)

// A meteredSession passes its usage to the host's meter, so that a test sees what the user would be charged.
type meteredSession struct {
	t       *testing.T
	session harness.Session
	sink    *harnesstest.Sink
	meter   *budget.Meter
	metered int // how many of the sink's increments the meter has had
}

func openMetered(t *testing.T, h harness.Harness, req harness.Request) *meteredSession {
	t.Helper()
	plan, err := budget.NewPlan(nil, budget.Prices{})
	if err != nil {
		t.Fatal(err)
	}
	session, sink := harnesstest.Open(t, h, req)
	return &meteredSession{t: t, session: session, sink: sink, meter: budget.NewMeter(plan, budget.Prices{}, protocol.Spend{})}
}

func (m *meteredSession) spent() protocol.Spend {
	for _, usage := range m.sink.Usages()[m.metered:] {
		m.meter.Record(budget.Account{}, usage)
		m.metered++
	}
	return m.meter.Spend()
}

func (m *meteredSession) turn() {
	m.t.Helper()
	harnesstest.Answer(m.t, m.session, "Go.")
	m.spent()
	m.meter.EndTurn(budget.Account{}, true)
}

// afterRelease is a script that waits for the file ~/released, and then prints lines and a call.
func afterRelease(lines string) string {
	lines += update(`"sessionUpdate":"tool_call","toolCallId":"marker","status":"completed"`)
	return "until test -e ~/released; do sleep 0.02; done; printf %s " + harnesstest.Quote(lines) + "; "
}

// answers is a script that takes the prompt with the given id, and prints lines and then its answer.
func answers(id, lines, answer string) string {
	return "read -r prompt; printf '%s\\n' " + harnesstest.Quote(lines+`{"id":`+id+`,`+answer+`}`) + "; "
}

const usedTokens = `"result":{"usage":{"inputTokens":100000}}`

func TestACostJustAfterTheAnswerPricesThatTurn(t *testing.T) {
	t.Parallel()
	// The cost is a moment late because other lines come first, which no load can stretch as it would a sleep.
	both := `{"id":3,` + usedTokens + "}\n" + strings.Repeat(update(`"sessionUpdate":"plan"`), 2000) + cost("0.07")
	_, h, req := scripted(t, "read -r prompt; printf %s "+harnesstest.Quote(both)+"; "+drain, hello, created)
	m := openMetered(t, h, req)
	m.turn()
	harnesstest.Close(t, m.session)
	if got := m.spent(); got.SpentUSD != 7*protocol.Cent || got.SpentTokens != 100_000 {
		t.Errorf("charged %+v, want 7 cents for 100,000 tokens", got)
	}
}

func TestATurnThatWasPricedByItsTokensIsNotChargedAgain(t *testing.T) {
	t.Parallel()
	machine, h, req := scripted(t, afterRelease(cost("0.07"))+answers("4", cost("0.10"), usedTokens)+drain, hello, created, usedTokens)
	m := openMetered(t, h, req)
	m.turn()
	first := m.spent().SpentUSD
	machine.WriteFile("released", "")
	harnesstest.AwaitEvent[protocol.ToolFinished](t, m.sink, 1)
	m.spent()
	m.meter.Settle()
	m.turn()
	if got := m.spent().SpentUSD - first; first == 0 || got != 3*protocol.Cent {
		t.Errorf("charged %v and then %v, want the price of the tokens and then 3 cents", first, got)
	}
}

func TestTheRestOfACostIsChargedEvenAfterItsTurn(t *testing.T) {
	t.Parallel()
	machine, h, req := scripted(t, afterRelease(cost("0.07"))+answers("4", cost("0.10"), usedTokens)+drain, hello, created, cost("0.02")+usedTokens)
	m := openMetered(t, h, req)
	m.turn()
	machine.WriteFile("released", "")
	harnesstest.AwaitEvent[protocol.ToolFinished](t, m.sink, 1)
	m.turn()
	if got := m.spent().SpentUSD; got != 10*protocol.Cent {
		t.Errorf("charged %v, want the agent's total of 10 cents", got)
	}
}

func TestASessionWhoseChargesAreUnknownIsNotResumed(t *testing.T) {
	t.Parallel()
	_, h, req := scripted(t, drain, hello, `"result":null`)
	req.Resume = "s"
	session, err := h.Open(harnesstest.Context(t), req, new(harnesstest.Sink))
	if err == nil {
		harnesstest.Close(t, session)
	}
	harnesstest.WantFailure(t, err, harness.Agent, "state directory")
}
