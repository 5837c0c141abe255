package protocol

// Tokens counts in four disjoint buckets.
type Tokens struct {
	Input      int64 `json:"input"` // neither read from nor written to a cache
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cacheRead"`
	CacheWrite int64 `json:"cacheWrite"`
}

// Total sums the buckets.
func (t Tokens) Total() int64 { return t.Input + t.Output + t.CacheRead + t.CacheWrite }

// Add sums bucket by bucket.
func (t Tokens) Add(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Output + u.Output, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite}
}

// Since turns a running total into an increment. No bucket is negative.
func (t Tokens) Since(earlier Tokens) Tokens {
	return Tokens{
		max(t.Input-earlier.Input, 0), max(t.Output-earlier.Output, 0),
		max(t.CacheRead-earlier.CacheRead, 0), max(t.CacheWrite-earlier.CacheWrite, 0),
	}
}

// Spend is a run's accounted effort.
type Spend struct {
	SpentUSD    Money `json:"spentUsd"`
	SpentTokens int64 `json:"spentTokens"`
	PaidUSD     Money `json:"paidUsd"` // the part of SpentUSD that is billed, not drawn from a plan
}

// Add sums field by field.
func (s Spend) Add(u Spend) Spend {
	return Spend{s.SpentUSD + u.SpentUSD, s.SpentTokens + u.SpentTokens, s.PaidUSD + u.PaidUSD}
}

// Sub subtracts field by field.
func (s Spend) Sub(u Spend) Spend {
	return Spend{s.SpentUSD - u.SpentUSD, s.SpentTokens - u.SpentTokens, s.PaidUSD - u.PaidUSD}
}

// Plus returns s with lines added.
func (s Spend) Plus(lines ...LedgerLine) Spend {
	for _, line := range lines {
		s.SpentUSD += line.USD
		s.SpentTokens += line.Tokens
		if line.Billed {
			s.PaidUSD += line.USD
		}
	}
	return s
}

// LedgerLine is what one session spent in one cycle, priced in one way.
type LedgerLine struct {
	Cycle   int    `json:"cycle"`
	Session string `json:"session"`
	Agent   string `json:"agent"`
	Model   string `json:"model,omitempty"`
	USD     Money  `json:"usd"`
	Tokens  int64  `json:"tokens"`
	Buckets Tokens `json:"buckets,omitzero"` // absent when Tokens is a fallback
	Source  Rung   `json:"source"`
	Billed  bool   `json:"billed"`
}

// Rung says how a ledger line was priced.
type Rung string

// The accounting ladder, strongest signal first.
const (
	RungExact      Rung = "exact"      // the agent reported the cost
	RungTokens     Rung = "tokens"     // tokens at the model's price
	RungNormalized Rung = "normalized" // tokens at the effort model's price
	RungEstimate   Rung = "estimate"   // tokens guessed from the size of plain text
	RungFallback   Rung = "fallback"   // a flat charge, for want of any signal
)

// Checkpoint is the whole working tree, committed or not, as git objects under a private ref.
type Checkpoint struct {
	Cycle  int    `json:"cycle"` // 0 is before the first cycle
	Tree   string `json:"tree"`
	Commit string `json:"commit"`
	Head   string `json:"head,omitempty"` // the agent's own HEAD at the time
}

// Summary is the "effort" of every terminal frame of the extended stream.
type Summary struct {
	Status Status `json:"status"`
	Spend
	Cycles int         `json:"cycles"`
	Base   *Checkpoint `json:"base,omitempty"`
	Last   *Checkpoint `json:"last,omitempty"`
	Green  *Checkpoint `json:"green,omitempty"` // the latest that passed the check, which may be the start

	Grade Grade   `json:"grade,omitempty"` // of the checkout as it is left
	Best  *Graded `json:"best,omitempty"`  // the checkpoint to deliver
	Gain  *Gain   `json:"gain,omitempty"`  // of Best

	// These are for the [Resume] of the run's next Attempt.
	Standing *Standing `json:"standing,omitempty"`
	Course   *Course   `json:"course,omitempty"`
}

// Status says why an Attempt ended.
type Status string

// The first seven end in [Final], the next two in [Failed], and the last in [Interrupted].
const (
	StatusCompleted     Status = "completed"
	StatusOverage       Status = "overage_limit_reached"
	StatusCloseEnough   Status = "close_enough"
	StatusMaxIterations Status = "max_iterations_reached"
	StatusNoProgress    Status = "no_progress"
	StatusDone          Status = "done"
	StatusDeadline      Status = "deadline_reached"
	StatusBlocked       Status = "blocked"
	StatusFailed        Status = "failed"
	StatusStopped       Status = "stopped"
)
