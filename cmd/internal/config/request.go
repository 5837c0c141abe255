package config

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/runhost/protocol"
)

// Request holds the options of a run as they were given. Each field's tags are the one place that
// names it: json for MCP arguments and job lines, and with dashes for its flag unless flag is "-";
// key for the config file, if the option is a lasting one; help for people and models.
type Request struct {
	Task     Opt[string] `json:"task,omitzero" flag:"-" help:"What the agent is to do."`
	TaskFile Opt[string] `json:"task_file,omitzero" help:"Read the task from this file; - is standard input."`
	Cwd      Opt[string] `json:"cwd,omitzero" help:"The repository or folder to work on (default: the current one)."`
	Write    Opt[bool]   `json:"write,omitzero" help:"Let the agent edit files and run commands; otherwise the run is read-only."`

	Budget                     Opt[protocol.Money] `json:"budget,omitzero" key:"budget" help:"The effort to spend, in dollars, such as 5."`
	TokenBudget                Opt[int64]          `json:"token_budget,omitzero" key:"tokenBudget" help:"The effort to spend, in tokens instead of dollars, such as 500k."`
	OveragePercent             Opt[float64]        `json:"overage_percent,omitzero" key:"overagePercent" help:"How far above the budget the hard limit lies, such as 0.25 or 25% (default 10%)."`
	OverageUSD                 Opt[protocol.Money] `json:"overage_usd,omitzero" key:"overageUsd" help:"Put the hard limit this many dollars above the budget."`
	OverageTokens              Opt[int64]          `json:"overage_tokens,omitzero" key:"overageTokens" help:"Put the hard limit this many tokens above the token budget."`
	CompletionThresholdPercent Opt[float64]        `json:"completion_threshold_percent,omitzero" key:"completionThresholdPercent" help:"Start no new cycle when at most this share of the budget remains, such as 5%."`
	CompletionThresholdUSD     Opt[protocol.Money] `json:"completion_threshold_usd,omitzero" key:"completionThresholdUsd" help:"Start no new cycle when at most this many dollars remain."`
	CompletionThresholdTokens  Opt[int64]          `json:"completion_threshold_tokens,omitzero" key:"completionThresholdTokens" help:"Start no new cycle when at most this many tokens remain."`
	EffortModel                Opt[string]         `json:"effort_model,omitzero" key:"effortModel" help:"The model whose prices apply when the real one has none (default gpt-5.4)."`
	FallbackCost               Opt[protocol.Money] `json:"fallback_cost,omitzero" key:"fallbackCost" help:"Dollars to charge for a cycle that reports no usage (default 0.10)."`
	FallbackTokens             Opt[int64]          `json:"fallback_tokens,omitzero" key:"fallbackIterationTokens" help:"Tokens to charge for a cycle that reports no usage (default 10k)."`
	MaxIterations              Opt[int]            `json:"max_iterations,omitzero" key:"maxIterations" help:"End after this many cycles, even with budget left."`
	MaxIdleCycles              Opt[int]            `json:"max_idle_cycles,omitzero" key:"maxIdleCycles" help:"End after this many cycles in a row that change nothing."`
	MaxPaidUSD                 Opt[protocol.Money] `json:"max_paid_usd,omitzero" key:"maxPaidUsd" help:"Cap the dollars that are really billed, as opposed to drawn from a subscription."`
	AllowExtraUsage            Opt[bool]           `json:"allow_extra_usage,omitzero" key:"allowExtraUsage" help:"Let a subscription go on as paid usage past its limit."`

	Agent              Opt[string]        `json:"agent,omitzero" key:"defaultAgent" help:"auto (the default), codex, claude, cursor, pi, generic, or an agent of the config or of executors.yml."`
	Command            Opt[string]        `json:"command,omitzero" help:"The generic agent's shell command; {{prompt}} stands for the prompt, which otherwise goes to its stdin."`
	Model              Opt[string]        `json:"model,omitzero" help:"The model to ask for; the paid fallback keeps its own."`
	Provider           Opt[string]        `json:"provider,omitzero" help:"Pi's provider, such as openrouter."`
	Effort             Opt[string]        `json:"effort,omitzero" key:"effort" help:"How hard the model reasons: off, minimal, low, medium, high, xhigh or max."`
	Auth               Opt[string]        `json:"auth,omitzero" help:"subscription (the default), or api to bill the agent's API key."`
	Args               Opt[[]string]      `json:"args,omitzero" flag:"-" help:"Further arguments for the named agent's own command line."`
	SubscriptionAgents Opt[[]string]      `json:"subscription_agents,omitzero" key:"subscriptionAgents" help:"The subscription agents to try, in order (default codex,claude,cursor)."`
	NoFallback         Opt[bool]          `json:"no_fallback,omitzero" help:"Use only the first agent of the route."`
	NoPaidFallback     Opt[bool]          `json:"no_paid_fallback,omitzero" help:"Never fall back to Pi on a paid API key."`
	WaitForReset       Opt[time.Duration] `json:"wait_for_reset,omitzero" key:"waitForReset" help:"Wait up to this long, such as 5h, for a subscription's limit to reset, instead of paying or ending."`

	Isolation     Opt[string]        `json:"isolation,omitzero" key:"isolation" help:"Where the agent works: auto (the default), worktree, snapshot, or none for the folder itself."`
	Include       Opt[[]string]      `json:"include,omitzero" key:"include" help:"An ignored path, or one beside the repository, to copy into the workspace; it stays out of the patch."`
	Env           Opt[[]string]      `json:"env,omitzero" key:"env" help:"The name of an environment variable to pass to the agent."`
	EnvFile       Opt[[]string]      `json:"env_file,omitzero" help:"A .env file whose variables the agent gets; secrets among them are masked in all output."`
	Setup         Opt[string]        `json:"setup,omitzero" key:"setup" help:"A shell command to run once in the workspace, before any spending."`
	Verify        Opt[string]        `json:"verify,omitzero" key:"verify" help:"A shell command that checks each cycle's work; the patch is the last cycle that passed."`
	VerifyTimeout Opt[time.Duration] `json:"verify_timeout,omitzero" key:"verifyTimeout" help:"The time limit of the verify command, such as 10m."`
	IdleTimeout   Opt[time.Duration] `json:"idle_timeout,omitzero" key:"idleTimeout" help:"Restart an agent that has been silent for this long, such as 20m (default: never)."`

	AllowNested Opt[bool] `json:"allow_nested,omitzero" help:"Allow a run inside another run, although it spends outside that run's budget."`
	Background  Opt[bool] `json:"background,omitzero" help:"Return at once and leave the run working."`
	DryRun      Opt[bool] `json:"dry_run,omitzero" help:"Show the route, the budget and the isolation, and start nothing."`
}

// Option describes one field of a [Request].
type Option struct {
	Name  string // in JSON
	Flag  string // without its dashes; empty for the task and the agent's arguments
	Help  string
	Value Value // the field itself

	Choices []string // the built-in values, if it takes a name

	key string
}

// Value is a pflag.Value. The flag of one whose Type is "bool" needs a NoOptDefVal of "true".
type Value interface {
	Set(text string) error
	String() string
	Type() string
	IsZero() bool
}

// Options lists r's fields, in the order in which help should show them.
func (r *Request) Options() []Option {
	var options []Option
	for field, value := range reflect.ValueOf(r).Elem().Fields() {
		option := Option{Help: field.Tag.Get("help"), Value: value.Addr().Interface().(Value), key: field.Tag.Get("key")}
		option.Name, _, _ = strings.Cut(field.Tag.Get("json"), ",")
		option.Choices = choices[option.Name]
		if field.Tag.Get("flag") != "-" {
			option.Flag = strings.ReplaceAll(option.Name, "_", "-")
		}
		options = append(options, option)
	}
	return options
}

// Schema returns the JSON Schema of the option's value, with its help as the description.
func (o Option) Schema() map[string]any {
	schema := map[string]any{"description": o.Help}
	switch o.Value.Type() {
	case "string", "duration":
		schema["type"] = "string"
	case "bool":
		schema["type"] = "boolean"
	case "count":
		schema["type"] = "integer"
	case "list":
		schema["type"], schema["items"] = "array", map[string]any{"type": "string"}
	default:
		schema["type"] = []string{"number", "string"}
	}
	return schema
}

// Decode reads a JSON object into r. Unlike json.Unmarshal it refuses a name that is unknown or
// given twice, and says which value is wrong. extra has a pointer for each of the caller's own names,
// and nil for each option that the caller does not take.
func (r *Request) Decode(data []byte, extra map[string]any) error {
	fields := fieldSet{}
	for _, option := range r.Options() {
		fields[option.Name] = into(option.Value)
	}
	for name, target := range extra {
		if fields[name] = into(target); target == nil {
			delete(fields, name)
		}
	}
	if err := decodeDocument(data, fields); err != nil {
		return &UsageError{err.err}
	}
	return nil
}

// Over returns r with what it leaves unset taken from defaults. Names to pass and paths to load
// or include add up. Options that say one thing in several ways are taken together or not at all.
func (r Request) Over(defaults Request) Request {
	defaults = defaults.yieldingTo(r)
	merged, fallback := reflect.ValueOf(&r).Elem(), reflect.ValueOf(defaults)
	r.Env, r.EnvFile, r.Include = join(defaults.Env, r.Env), join(defaults.EnvFile, r.EnvFile), join(defaults.Include, r.Include)
	for i, option := range r.Options() {
		if option.Value.IsZero() {
			merged.Field(i).Set(fallback.Field(i))
		}
	}
	return r
}

// yieldingTo drops the defaults that would contradict or outweigh what was asked.
func (r Request) yieldingTo(asked Request) Request {
	var none Request
	if asked.Task.IsSet || asked.TaskFile.IsSet {
		r.Task, r.TaskFile = none.Task, none.TaskFile
	}
	if asked.Command.IsSet {
		r.Agent = none.Agent
	}
	if asked.Agent.or(generic) != generic {
		r.Command = none.Command
	}
	if asked.Budget.IsSet || asked.TokenBudget.IsSet {
		r.Budget, r.TokenBudget = none.Budget, none.TokenBudget
	}
	inTokens := asked.TokenBudget.IsSet || r.TokenBudget.IsSet
	if inTokens || asked.OveragePercent.IsSet {
		r.OverageUSD = none.OverageUSD
	}
	if !inTokens || asked.OveragePercent.IsSet {
		r.OverageTokens = none.OverageTokens
	}
	threshold := asked.CompletionThresholdPercent.IsSet || asked.CompletionThresholdUSD.IsSet || asked.CompletionThresholdTokens.IsSet
	if threshold {
		r.CompletionThresholdPercent = none.CompletionThresholdPercent
	}
	if threshold || inTokens {
		r.CompletionThresholdUSD = none.CompletionThresholdUSD
	}
	if threshold || !inTokens {
		r.CompletionThresholdTokens = none.CompletionThresholdTokens
	}
	return r
}

func join(a, b Opt[[]string]) Opt[[]string] {
	return Opt[[]string]{slices.Concat(a.Value, b.Value), a.IsSet || b.IsSet}
}
