package option

import (
	"time"

	"example.com/runhost/protocol"
)

// Request holds the options of a run as they were given. The package's comment explains the tags.
type Request struct {
	Task     Opt[string] `json:"task,omitzero" flag:"-" class:"harmless" help:"What the agent is to do."`
	TaskFile Opt[string] `json:"task_file,omitzero" class:"reads" path:"true" group:"everyday" help:"Read the task from this file; - is standard input."`
	Cwd      Opt[string] `json:"cwd,omitzero" class:"reads" path:"true" help:"The repository or folder to work on (default: the current one)."`
	Write    Opt[bool]   `json:"write,omitzero" class:"runs" allow:"mcp,job" start:"write" group:"everyday" help:"Let the agent edit files and run commands; otherwise the run is read-only."`

	// The amounts are allowed everywhere, because each launch shows the hard limit that they make, and bounds hold that.
	Budget                     Opt[protocol.Money] `json:"budget,omitzero" key:"budget" class:"spends" allow:"config,mcp,job" start:"budget.usd" group:"everyday" help:"The effort to spend, in dollars, such as 5."`
	TokenBudget                Opt[int64]          `json:"token_budget,omitzero" key:"tokenBudget" class:"spends" allow:"config,mcp,job" start:"budget.tokens" group:"budget" help:"The effort to spend, in tokens instead of dollars, such as 500k."`
	OveragePercent             Opt[float64]        `json:"overage_percent,omitzero" key:"overagePercent" class:"spends" allow:"config,mcp,job" start:"budget.overagePercent" default:"0.1" group:"budget" help:"How far above the budget the hard limit lies, such as 0.25 or 25% (default 10%)."`
	OverageUSD                 Opt[protocol.Money] `json:"overage_usd,omitzero" key:"overageUsd" class:"spends" allow:"config,mcp,job" start:"budget.overageUsd" default:"0" group:"budget" help:"Put the hard limit this many dollars above the budget."`
	OverageTokens              Opt[int64]          `json:"overage_tokens,omitzero" key:"overageTokens" class:"spends" allow:"config,mcp,job" start:"budget.overageTokens" default:"0" group:"budget" help:"Put the hard limit this many tokens above the token budget."`
	CompletionThresholdPercent Opt[float64]        `json:"completion_threshold_percent,omitzero" key:"completionThresholdPercent" class:"harmless" start:"budget.completionThresholdPercent" default:"0" group:"budget" help:"Start no new cycle when at most this share of the budget remains, such as 5%."`
	CompletionThresholdUSD     Opt[protocol.Money] `json:"completion_threshold_usd,omitzero" key:"completionThresholdUsd" class:"harmless" start:"budget.completionThresholdUsd" default:"0" group:"budget" help:"Start no new cycle when at most this many dollars remain."`
	CompletionThresholdTokens  Opt[int64]          `json:"completion_threshold_tokens,omitzero" key:"completionThresholdTokens" class:"harmless" start:"budget.completionThresholdTokens" default:"0" group:"budget" help:"Start no new cycle when at most this many tokens remain."`
	EffortModel                Opt[string]         `json:"effort_model,omitzero" key:"effortModel" class:"spends" allow:"job" start:"budget.effortModel" default:"gpt-5.4" does:"prices work as %q" group:"budget" help:"The model whose prices apply when the real one has none (default gpt-5.4)."`
	FallbackCost               Opt[protocol.Money] `json:"fallback_cost,omitzero" key:"fallbackCost" class:"spends" allow:"config,job" start:"budget.fallbackCost" group:"budget" help:"Dollars to charge for a cycle that reports no usage (default 0.10)."`
	FallbackTokens             Opt[int64]          `json:"fallback_tokens,omitzero" key:"fallbackIterationTokens" class:"spends" allow:"config,job" start:"budget.fallbackTokens" default:"10000" group:"budget" help:"Tokens to charge for a cycle that reports no usage (default 10k)."`
	MaxIterations              Opt[int]            `json:"max_iterations,omitzero" key:"maxIterations" class:"spends" allow:"config,mcp,job" start:"budget.maxCycles" group:"budget" help:"End after this many cycles, even with budget left." resume:"Set the cap on the whole run's cycles; 0 lifts it."`
	MaxIdleCycles              Opt[int]            `json:"max_idle_cycles,omitzero" key:"maxIdleCycles" class:"harmless" start:"budget.maxIdleCycles" group:"budget" help:"End after this many cycles in a row that change nothing; 0 goes on even when three sessions have called the work done."`
	UntilDone                  Opt[bool]           `json:"until_done,omitzero" key:"untilDone" class:"harmless" start:"untilDone" group:"everyday" help:"Make the budget a ceiling: end as soon as the agent says that it is done, and any check passes." resume:"End as soon as the agent says that it is done, and any check passes."`
	Reserve                    Opt[float64]        `json:"reserve,omitzero" key:"reserve" class:"harmless" start:"reserve" group:"budget" help:"Leave this share of each subscription's allowance unused, such as 30%." resume:"Leave this share of each subscription's allowance unused; 0 lifts the reserve."`
	Deadline                   Opt[string]         `json:"deadline,omitzero" key:"deadline" class:"harmless" group:"everyday" help:"Have the result judged and written by then: 07:00, 7am, 8h, or a date and a time." resume:"Set the deadline, such as 07:00 or 8h; none lifts it. One that has passed is dropped."`
	MaxPaidUSD                 Opt[protocol.Money] `json:"max_paid_usd,omitzero" key:"maxPaidUsd" class:"spends" allow:"config,mcp,job" start:"budget.maxPaidUsd" group:"budget" help:"Cap the dollars that are really billed, as opposed to drawn from a subscription." resume:"Set the cap on the dollars that the whole run is billed."`
	AllowExtraUsage            Opt[bool]           `json:"allow_extra_usage,omitzero" key:"allowExtraUsage" class:"spends" allow:"mcp,job" start:"budget.allowExtraUsage" default:"false" does:"pays past a subscription's limit" group:"budget" help:"Let a subscription go on as paid usage past its limit."`

	Agent              Opt[string]        `json:"agent,omitzero" key:"defaultAgent" class:"spends" allow:"mcp,job" default:"auto" does:"pays with a key" group:"everyday" help:"auto (the default), codex, claude, cursor, pi, generic, or an agent of the config or of executors.yml." resume:"Go on with this agent first; no paid fallback comes in that the run did not have."`
	Route              Opt[[]string]      `json:"route,omitzero" key:"route" class:"spends" allow:"mcp,job" does:"pays with a key" group:"agents" help:"The whole route, in order, each agent with its model if you like, such as claude:opus,codex:gpt-5.5." resume:"Replace the route, such as claude:opus,codex:gpt-5.5."`
	Command            Opt[string]        `json:"command,omitzero" class:"runs" group:"agents" help:"The generic agent's shell command; {{prompt}} stands for the prompt, which otherwise goes to its stdin."`
	Model              Opt[string]        `json:"model,omitzero" class:"spends" allow:"mcp,job" group:"everyday" help:"The model to ask for; the paid fallback keeps its own." resume:"Change the model; the paid fallback keeps its own."`
	Provider           Opt[string]        `json:"provider,omitzero" class:"spends" allow:"mcp,job" group:"agents" help:"Pi's provider, such as openrouter."`
	Effort             Opt[string]        `json:"effort,omitzero" key:"effort" class:"spends" allow:"config,mcp,job" choices:"off,minimal,low,medium,high,xhigh,max" group:"agents" help:"How hard the model reasons: off, minimal, low, medium, high, xhigh or max."`
	Auth               Opt[string]        `json:"auth,omitzero" class:"spends" allow:"mcp,job" choices:"subscription,api" group:"agents" help:"subscription (the default), or api to bill the agent's API key."`
	Args               Opt[[]string]      `json:"args,omitzero" flag:"-" class:"runs,reads,spends" help:"Further arguments for the named agent's own command line."`
	SubscriptionAgents Opt[[]string]      `json:"subscription_agents,omitzero" key:"subscriptionAgents" class:"spends" allow:"mcp,job" default:"{subscriptions}" does:"skips every subscription" group:"agents" help:"The subscription agents to try, in order (default {subscriptions})."`
	NoFallback         Opt[bool]          `json:"no_fallback,omitzero" class:"harmless" group:"agents" help:"Use only the first agent of the route."`
	NoPaidFallback     Opt[bool]          `json:"no_paid_fallback,omitzero" class:"spends" allow:"mcp,job" group:"agents" help:"Never fall back to Pi on a paid API key."`
	WaitForReset       Opt[time.Duration] `json:"wait_for_reset,omitzero" key:"waitForReset" class:"harmless" start:"waitForResetMs" group:"agents" help:"Wait up to this long, such as 5h, for a subscription's limit to reset, instead of paying or ending."`

	Isolation     Opt[string]        `json:"isolation,omitzero" key:"isolation" class:"reads" allow:"mcp" default:"auto" choices:"auto,worktree,snapshot,none" does:"lets the agent change your own files" group:"workspace" help:"Where the agent works: auto (the default), worktree, snapshot, or none for the folder itself."`
	Include       Opt[[]string]      `json:"include,omitzero" key:"include" class:"reads" path:"true" adds:"true" does:"copies %q" group:"workspace" help:"An ignored path, or one beside the repository, to copy into the workspace; it stays out of the patch." resume:"A further ignored path to copy into the workspace."`
	Env           Opt[[]string]      `json:"env,omitzero" key:"env" class:"reads" allow:"mcp" adds:"true" does:"passes %q" group:"workspace" help:"The name of an environment variable to pass to the agent."`
	EnvFile       Opt[[]string]      `json:"env_file,omitzero" class:"runs,reads" path:"true" adds:"true" group:"workspace" help:"A .env file whose variables the agent gets; secrets among them are masked in all output."` // it can set PATH
	Setup         Opt[string]        `json:"setup,omitzero" key:"setup" class:"runs" allow:"job" start:"setup" group:"workspace" help:"A shell command to run once in the workspace, before any spending."`
	Verify        Opt[string]        `json:"verify,omitzero" key:"verify" class:"runs" allow:"job" start:"verify" group:"everyday" help:"A shell command that checks each cycle's work; the patch is the last cycle that passed." resume:"Replace the check, which voids the earlier verdicts; an empty one removes it."`
	Protect       Opt[[]string]      `json:"protect,omitzero" key:"protect" class:"harmless" adds:"true" start:"protect" group:"judging" help:"A gitignore pattern for files that are put back before each check, and are in no patch." resume:"A further gitignore pattern for files that are put back before each check."`
	Minimize      Opt[string]        `json:"minimize,omitzero" key:"minimize" class:"runs" allow:"job" start:"minimize" group:"judging" help:"A shell command that prints a score; a cycle is kept only if that really falls." resume:"Replace the score with a command whose number is to fall; an empty one removes it."`
	Maximize      Opt[string]        `json:"maximize,omitzero" key:"maximize" class:"runs" allow:"job" start:"maximize" group:"judging" help:"A shell command that prints a score; a cycle is kept only if that really rises." resume:"Replace the score with a command whose number is to rise; an empty one removes it."`
	ScorePattern  Opt[string]        `json:"score_pattern,omitzero" key:"scorePattern" class:"harmless" start:"scorePattern" group:"judging" help:"A regular expression that finds the score among several numbers, such as '([0-9.]+) ns/op'." resume:"Replace the regular expression that finds the score."`
	Holdout       Opt[string]        `json:"holdout,omitzero" key:"holdout" class:"runs" allow:"job" start:"holdout" group:"judging" help:"A shell command that checks the result out of the agent's sight; it can read what is hidden." resume:"Replace the hold-out; an empty one removes it."`
	Review        Opt[string]        `json:"review,omitzero" key:"review" class:"spends" allow:"mcp,job" does:"pays with a key" group:"judging" help:"An agent, such as claude or claude:opus, that reads each newly passing tree and advises; it takes at most a quarter of the budget." resume:"Replace the reviewer, such as claude:opus; an empty one removes it."`
	VerifyTimeout Opt[time.Duration] `json:"verify_timeout,omitzero" key:"verifyTimeout" class:"harmless" start:"verifyTimeoutMs" group:"judging" help:"The time limit of each run of the check, the score and the hold-out, such as 10m." resume:"Set the time limit of each run of the check, the score and the hold-out."`
	IdleTimeout   Opt[time.Duration] `json:"idle_timeout,omitzero" key:"idleTimeout" class:"harmless" start:"idleTimeoutMs" group:"agents" help:"Restart an agent that has been silent for this long, such as 20m (default: never)."`

	Sandbox    Opt[string]   `json:"sandbox,omitzero" key:"sandbox" class:"runs,reads" start:"sandbox" default:"auto" choices:"auto,strict,off" does:"sets the sandbox to %q" group:"workspace" help:"How the kernel confines the agent: auto (the default), strict for work that you do not trust, or off." resume:"Change the confinement to auto, strict or off."`
	AllowWrite Opt[[]string] `json:"allow_write,omitzero" key:"allowWrite" class:"runs,reads" path:"true" adds:"true" start:"allowWrite" does:"lets the agent write to %q" group:"workspace" help:"A further path that the sandbox leaves writable." resume:"A further path that the sandbox leaves writable."`
	Hide       Opt[[]string] `json:"hide,omitzero" key:"hide" class:"harmless" adds:"true" start:"hide" group:"workspace" help:"A path that the sandbox makes unreadable." resume:"A further path that the sandbox makes unreadable."`
	AllowHost  Opt[[]string] `json:"allow_host,omitzero" key:"allowHost" class:"reads" allow:"job" adds:"true" start:"allowHosts" does:"lets the agent reach %q" group:"workspace" help:"A further host that a strict sandbox reaches, or npm, pypi, go, cargo, maven, rubygems or github for all of theirs." resume:"A further host that a strict sandbox reaches."`

	PR          Opt[bool]   `json:"pr,omitzero" class:"reads" allow:"mcp" group:"everyday" help:"At the end, push the work and open a pull request with your gh login; it is a draft unless the work is ready to merge."`
	AllowNested Opt[bool]   `json:"allow_nested,omitzero" class:"spends" start:"allowNested" help:"Let this run's agent start other runs, although they spend outside its budget." resume:"Let the agent start other runs, although they spend outside this one's budget."`
	Notify      Opt[string] `json:"notify,omitzero" key:"notify" class:"runs,reads" help:"A shell command that gets the state as JSON on stdin when the work ends or is blocked; it is not confined."`
	Background  Opt[bool]   `json:"background,omitzero" class:"harmless" group:"everyday" help:"Return at once and leave the run working." resume:"Return at once and leave the run working."`
	DryRun      Opt[bool]   `json:"dry_run,omitzero" class:"harmless" group:"everyday" help:"Show the route, the budget and the isolation, and start nothing."`
}

// Options lists r's fields, in the order in which help should show them.
func (r *Request) Options() []Option { return Of(r) }
