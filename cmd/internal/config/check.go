package config

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/host/budget"
	"example.com/runhost/protocol"
)

// choices lists, by an option's name in JSON, the names that it takes. A project may add agents.
var choices = map[string][]string{
	"agent": slices.Concat([]string{auto}, builtinAgents, []string{generic}),
	"auth":  texts(protocol.AuthSubscription, protocol.AuthAPI),
	"effort": texts(protocol.EffortOff, protocol.EffortMinimal, protocol.EffortLow, protocol.EffortMedium,
		protocol.EffortHigh, protocol.EffortXHigh, protocol.EffortMax),
	"isolation":           texts(workspace.Auto, workspace.Worktree, workspace.Snapshot, workspace.None),
	"subscription_agents": subscriptionAgents,
}

func texts[T ~string](values ...T) (list []string) {
	for _, value := range values {
		list = append(list, string(value))
	}
	return list
}

// Check refuses what is wrong with r wherever it would run, and returns its budget's plan. It reads
// no file, so r must hold the task and the budget itself. [Resolve] makes these checks too.
func (r Request) Check() (budget.Plan, error) {
	_, plan, err := r.check(budget.Prices{})
	return plan, err
}

func (r Request) check(prices budget.Prices) (*protocol.Budget, budget.Plan, error) {
	if err := cmp.Or(r.checkTask(), r.checkNames(), r.checkAgent(), r.checkBudget()); err != nil {
		return nil, budget.Plan{}, err
	}
	b := r.budget()
	plan, err := budget.NewPlan(b, prices)
	if err != nil {
		return nil, budget.Plan{}, Usagef("%s", budgetFlags.Replace(err.Error()))
	}
	return b, plan, nil
}

func (r Request) checkTask() error {
	switch {
	case strings.TrimSpace(r.Task.Value) == "":
		return Usagef("the task is empty; say what the agent is to do, or give --task-file")
	case len(r.Task.Value) > maxTaskSize:
		return Usagef("the task is larger than %d MiB; put the detail in a file that the agent can read", maxTaskSize>>20)
	}
	return nil
}

// checkNames checks the options whose values are names.
func (r Request) checkNames() error {
	oneOf := func(kind, name string, known []string) error {
		if name == "" || slices.Contains(known, name) {
			return nil
		}
		return unknown(kind, name, known)
	}
	err := cmp.Or(
		oneOf("effort", r.Effort.Value, choices["effort"]),
		oneOf("auth", r.Auth.Value, choices["auth"]),
		oneOf("isolation", r.Isolation.Value, choices["isolation"]),
	)
	for _, agent := range names(r.SubscriptionAgents.Value) {
		err = cmp.Or(err, oneOf("subscription agent", agent, subscriptionAgents))
	}
	for _, entry := range r.Env.Value {
		if slices.ContainsFunc(names([]string{entry}), func(name string) bool { return !variableName.MatchString(name) }) {
			// The entry is not shown, since it may hold a secret.
			err = cmp.Or(err, Usagef("--env takes the name of a variable, without a value; export the variable, or use --env-file"))
		}
	}
	return err
}

func (r Request) checkAgent() error {
	switch agent := r.agent(); {
	case r.Command.IsSet && agent != generic:
		return Usagef("--command is for the generic agent, not for %s; drop it or --agent", quote(agent))
	case r.Command.IsSet && strings.TrimSpace(r.Command.Value) == "":
		return Usagef("--command is empty; give one such as 'my-agent --prompt {{prompt}}'")
	case len(r.Args.Value) > 0 && agent == auto:
		return Usagef("an agent's own arguments suit only that agent; name it with --agent")
	}
	return nil
}

func (r Request) checkBudget() error {
	switch {
	case r.Budget.IsSet && r.TokenBudget.IsSet:
		return Usagef("--budget and --token-budget are both given; keep one")
	case !r.Budget.IsSet && !r.TokenBudget.IsSet:
		return Usagef("a run needs a budget; give --budget in dollars, such as 5, or --token-budget, such as 500k")
	case r.Budget.Value == 0 && r.TokenBudget.Value == 0:
		return Usagef("the budget is zero; give --budget or --token-budget an amount above 0")
	case r.MaxIterations == Some(0):
		return Usagef("--max-iterations is 0, which would do nothing; give 1 or more, or leave it out")
	case r.CompletionThresholdPercent.Value > 1:
		return Usagef("--completion-threshold-percent can be at most 100%%")
	}
	return nil
}

// budgetFlags rewrites a budget's errors, which name options as the wire does.
var budgetFlags = strings.NewReplacer(
	"overagePercent", "--overage-percent", "overageUsd", "--overage-usd", "overageTokens", "--overage-tokens",
	"completionThresholdPercent", "--completion-threshold-percent", "completionThresholdUsd", "--completion-threshold-usd",
	"completionThresholdTokens", "--completion-threshold-tokens", "effortModel", "--effort-model",
	"fallbackCost", "--fallback-cost", "fallbackTokens", "--fallback-tokens", "maxCycles", "--max-iterations",
	"maxIdleCycles", "--max-idle-cycles", "maxPaidUsd", "--max-paid-usd",
)

func (r Request) budget() *protocol.Budget {
	b := &protocol.Budget{
		USD: r.Budget.Value, Tokens: r.TokenBudget.Value,
		OveragePercent: r.OveragePercent.pointer(), OverageUSD: r.OverageUSD.Value, OverageTokens: r.OverageTokens.Value,

		CompletionThresholdPercent: r.CompletionThresholdPercent.Value,
		CompletionThresholdUSD:     r.CompletionThresholdUSD.Value,
		CompletionThresholdTokens:  r.CompletionThresholdTokens.Value,

		EffortModel:  strings.TrimSpace(r.EffortModel.Value),
		FallbackCost: r.FallbackCost.pointer(), FallbackTokens: r.FallbackTokens.pointer(),
		MaxCycles: r.MaxIterations.Value, MaxIdleCycles: r.MaxIdleCycles.Value,
		MaxPaidUSD: r.MaxPaidUSD.pointer(), AllowExtraUsage: r.AllowExtraUsage.Value,
	}
	// The wire takes no fraction above 1, so a larger overage becomes an amount.
	if fraction := r.OveragePercent.Value; fraction > 1 {
		b.OveragePercent = nil
		b.OverageUSD = cmp.Or(b.OverageUSD, protocol.Money(min(math.Round(fraction*float64(b.USD)), float64(protocol.MaxMoney))))
		b.OverageTokens = cmp.Or(b.OverageTokens, int64(min(math.Round(fraction*float64(b.Tokens)), budget.MaxTokens)))
	}
	return b
}

// names splits entries at their commas, and drops blanks and repeats.
func names(entries []string) []string {
	var list []string
	seen := map[string]bool{"": true}
	for _, entry := range entries {
		for name := range strings.SplitSeq(entry, ",") {
			if name = strings.TrimSpace(name); !seen[name] {
				list, seen[name] = append(list, name), true
			}
		}
	}
	return list
}
