package budget

import (
	"slices"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// Account says whose usage is being recorded.
type Account struct {
	Session string
	Agent   string
	Model   string // the session's own; an increment may name another
	Billed  bool
	At      time.Time // when it used the model; if zero, a price that varies by the hour is taken at its highest
}

func (a Account) line(rung protocol.Rung) protocol.LedgerLine {
	return protocol.LedgerLine{Session: a.Session, Agent: a.Agent, Model: a.Model, Source: rung, Billed: a.Billed}
}

// Meter keeps one live total over all the sessions of a run. Within a cycle a better signal may
// lower it; what [Meter.Settle] has returned stays. It is not safe for concurrent use.
type Meter struct {
	ladder ladder
	cycle  int
	spend  protocol.Spend // settled, plus the published lines of every tab
	tabs   []*tab         // in the order in which they were opened
	byID   map[string]*tab

	settledFallbacks map[string]protocol.Money // of the last cycle, by session; a late cost counts against them
}

// tab is what one session has run up in the open cycle.
type tab struct {
	account   Account
	closed    lines // of the turns that have ended
	open      turn
	fellBack  bool
	published lines
}

// NewMeter returns a meter that starts from what earlier Attempts of the run have spent.
func NewMeter(plan Plan, prices Prices, earlier protocol.Spend) *Meter {
	spend := protocol.Spend{
		SpentUSD:    clamp(earlier.SpentUSD, protocol.MaxMoney),
		SpentTokens: clamp(earlier.SpentTokens, MaxTokens),
	}
	spend.PaidUSD = clamp(earlier.PaidUSD, spend.SpentUSD)
	return &Meter{
		ladder: ladder{plan, prices}, spend: spend,
		byID: make(map[string]*tab), settledFallbacks: make(map[string]protocol.Money),
	}
}

// Begin opens a cycle. Usage that arrived since the last one was settled becomes part of it.
func (m *Meter) Begin(cycle int) { m.cycle = cycle }

// Spend returns the run's totals, settled and live.
func (m *Meter) Spend() protocol.Spend { return m.spend }

// Record counts an increment, and returns all of the session's provisional lines in this cycle.
func (m *Meter) Record(account Account, usage harness.Usage) []protocol.LedgerLine {
	t := m.tab(account)
	if usage.Late && usage.Cost > 0 {
		usage.Cost = m.replaceFallback(t, usage.Cost)
	}
	t.open.record(m.ladder.price(account, usage), usage.WholeTurn)
	m.publish(t)
	return m.appendLines([]protocol.LedgerLine{}, t)
}

// replaceFallback withdraws the fallback that stood in for a late cost, and returns what is left to
// charge of that cost. A settled fallback cannot be withdrawn, so it counts as a part of the cost.
func (m *Meter) replaceFallback(t *tab, cost protocol.Money) protocol.Money {
	if t.fellBack {
		t.closed, t.fellBack = slices.DeleteFunc(t.closed, isFallback), false
		return cost
	}
	paid := min(cost, m.settledFallbacks[t.account.Session])
	m.settledFallbacks[t.account.Session] -= paid
	return cost - paid
}

func isFallback(line protocol.LedgerLine) bool { return line.Source == protocol.RungFallback }

// EndTurn closes the session's turn. One that worked and gave no signal is charged the fallback,
// at most once in a cycle; one that did not work is charged only what the agent reported.
// It returns the session's lines as Record does, or nil if they have not changed.
func (m *Meter) EndTurn(account Account, worked bool) []protocol.LedgerLine {
	t := m.tab(account)
	before := t.published
	m.endTurn(t, worked)
	if slices.Equal(before, t.published) {
		return nil
	}
	return m.appendLines([]protocol.LedgerLine{}, t)
}

// Settle closes the cycle, and any turn that is still open. It returns the cycle's lines, never nil.
func (m *Meter) Settle() []protocol.LedgerLine {
	ledger := []protocol.LedgerLine{}
	for _, t := range m.tabs {
		m.endTurn(t, t.open.worked || len(m.ladder.charge(t.open)) > 0)
		ledger = m.appendLines(ledger, t)
	}
	m.tabs = nil
	clear(m.byID)
	clear(m.settledFallbacks)
	for _, line := range ledger {
		if isFallback(line) {
			m.settledFallbacks[line.Session] = line.USD
		}
	}
	return ledger
}

func (m *Meter) tab(account Account) *tab {
	t := m.byID[account.Session]
	if t == nil {
		t = new(tab)
		m.byID[account.Session] = t
		m.tabs = append(m.tabs, t)
	}
	t.account = account
	return t
}

func (m *Meter) endTurn(t *tab, worked bool) {
	if !worked {
		t.open.estimated = nil
	}
	charged := m.ladder.charge(t.open)
	t.closed, t.open = t.closed.plus(charged...), turn{}

	if worked && !t.fellBack && m.ladder.plan.Used(charged.total()).Value == 0 {
		line := m.ladder.fallback(t.account)
		if len(charged) > 0 {
			line.USD = 0 // the cost is known, and only the tokens are not
		}
		t.closed, t.fellBack = t.closed.plus(line), true
	}
	m.publish(t)
}

// publish replaces t's share of the totals. It cuts lines where a total would pass its
// ceiling, so that the ledger sums to the totals even then.
func (m *Meter) publish(t *tab) {
	m.spend = m.spend.Sub(t.published.total())
	t.published = slices.Clone(t.closed).plus(m.ladder.charge(t.open)...)
	for i := range t.published {
		line := &t.published[i]
		if line.Source == protocol.RungEstimate {
			line.USD = max(line.USD, leastEstimate)
		}
		line.USD = min(line.USD, protocol.MaxMoney-m.spend.SpentUSD)
		line.Tokens = min(line.Tokens, MaxTokens-m.spend.SpentTokens)
		line.Buckets = fit(line.Buckets, line.Tokens)
		m.spend = m.spend.Plus(*line)
	}
}

func (m *Meter) appendLines(ledger []protocol.LedgerLine, t *tab) []protocol.LedgerLine {
	for _, line := range t.published {
		line.Cycle = m.cycle
		ledger = append(ledger, line)
	}
	return ledger
}
