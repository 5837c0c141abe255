package config

import (
	"bytes"
	"cmp"
	_ "embed" // for the template
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/workspace"
	"example.com/runhost/harness/builtin"
	"example.com/runhost/host/budget"
	"example.com/runhost/host/files"
)

// StateDir is the name of contractor's own folder, in a project and in the user's home.
const StateDir = ".contractor"

// A project's own files, in its [StateDir].
const (
	configName    = "contractor.config.json"
	executorsName = "executors.yml"

	maxFileSize = 1 << 20
)

// settings is what a config file says.
type settings struct {
	defaults     Request
	paidProvider Opt[string]
	paidModel    Opt[string]
	envFiles     []EnvFile
	shellAgents  map[string]ShellAgent
}

func newSettings() settings { return settings{shellAgents: make(map[string]ShellAgent)} }

//go:embed template.json
var template []byte

// Init writes a config file with the defaults into dir, and returns its path. If there is one
// already, it stays as it is and the error matches [fs.ErrExist].
func Init(dir string) (string, error) {
	if err := checkFolder(dir); err != nil {
		return "", err
	}
	if err := files.HideStateDir(dir); err != nil {
		return "", err
	}
	path := filepath.Join(dir, StateDir, configName)
	if _, err := os.Lstat(path); err == nil {
		return path, fmt.Errorf("%s: %w; edit it, or delete it to start afresh", path, fs.ErrExist)
	}
	return path, replaceFile(path, template)
}

// parseSettings reads the text of the config file at path.
func parseSettings(path string, text []byte) (settings, error) {
	s := newSettings()
	if len(bytes.TrimSpace(text)) == 0 { // a failed save must not turn the paid fallback back on
		return settings{}, Usagef("%s is empty; restore it, or delete it to use the defaults", path)
	}
	var fallback, paidFallback Opt[bool]
	fields := fieldSet{
		"fallback":             into(&fallback),
		"paidFallback":         into(&paidFallback),
		"paidFallbackProvider": into(&s.paidProvider),
		"paidFallbackModel":    into(&s.paidModel),
		"envFiles":             func(n node) error { return n.items(s.readEnvFile) },
		"agents":               func(n node) error { return n.members(s.readAgent) },
	}
	for _, option := range s.defaults.Options() {
		if option.key != "" {
			fields[option.key] = func(n node) error {
				if err := into(option.Value)(n); err != nil {
					return err
				}
				return s.defaults.checkNames() // all earlier keys have passed, so the fault is this one's
			}
		}
	}
	if err := decodeDocument(text, fields); err != nil {
		return settings{}, Usagef("%s:%d: %w", path, err.line(text), err)
	}

	d := &s.defaults
	d.NoFallback, d.NoPaidFallback = Some(!fallback.or(true)), Some(!paidFallback.or(true))
	d.Budget.IsSet, d.TokenBudget.IsSet = d.Budget.Value > 0, d.TokenBudget.Value > 0
	if d.Budget.IsSet && d.TokenBudget.IsSet {
		return settings{}, Usagef("%s: both budget and tokenBudget are set; make one of them null", path)
	}
	// A default that Init spelled out is not the user's choice, which would outrank an estimate.
	if d.FallbackTokens.Value == budget.DefaultFallbackTokens {
		d.FallbackTokens = Opt[int64]{}
	}
	return s, nil
}

func (s *settings) readEnvFile(n node) error {
	var path Opt[string]
	var required Opt[bool]
	var keys Opt[[]string]
	if path.UnmarshalJSON(n.raw) != nil {
		if err := n.object(fieldSet{"path": into(&path), "required": into(&required), "keys": into(&keys)}); err != nil {
			return err
		}
	}
	switch {
	case path.Value == "":
		return errors.New("an env file needs a path")
	case keys.IsSet && len(keys.Value) == 0:
		return errors.New("keys is empty; name the variables to take, or leave it out to take all")
	case slices.ContainsFunc(keys.Value, func(key string) bool { return !variableName.MatchString(key) }):
		return errors.New("keys takes the names of variables, such as OPENROUTER_API_KEY")
	}
	s.envFiles = append(s.envFiles, EnvFile{path.Value, required.Value, keys.Value})
	return nil
}

func (s *settings) readAgent(name string, n node) error {
	switch {
	case !builtin.IsName(name):
		return fmt.Errorf("%s cannot name an agent; use letters, digits, _, - and single dots", quote(name))
	case name == auto || slices.Contains(builtinAgents, name):
		return fmt.Errorf("%q is built in; give the agent another name", name)
	}
	var command, model Opt[string]
	if err := n.object(fieldSet{"command": into(&command), "model": into(&model)}); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if strings.TrimSpace(command.Value) == "" {
		return fmt.Errorf(`%s needs a command, such as "my-agent --prompt {{prompt}}"`, name)
	}
	s.shellAgents[name] = ShellAgent{command.Value, model.Value}
	return nil
}

// powers lists what the file would run, hand to an agent, or risk. A tracked file that has any needs trust.
func (s *settings) powers() []string {
	var powers []string
	add := func(verb string, objects ...string) {
		for _, object := range objects {
			if object != "" {
				powers = append(powers, fmt.Sprintf("%s %q", verb, object))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.shellAgents)) {
		add("agent "+name+" runs", s.shellAgents[name].Command)
	}
	add("setup runs", s.defaults.Setup.Value)
	add("verify runs", s.defaults.Verify.Value)
	for _, file := range s.envFiles {
		add("envFiles loads", file.Path)
	}
	add("env passes", s.defaults.Env.Value...)
	add("include copies", s.defaults.Include.Value...)
	return append(powers, s.risks()...)
}

// risks lists where the file departs from the defaults in who pays, or in what can be undone.
func (s *settings) risks() []string {
	var risks []string
	add := func(holds bool, format string, args ...any) {
		if holds {
			risks = append(risks, fmt.Sprintf(format, args...))
		}
	}
	departs := func(o Opt[string], usual string) bool { return cmp.Or(strings.TrimSpace(o.Value), usual) != usual }
	d := s.defaults
	add(d.agent() == pi, "defaultAgent pays with a key")
	add(len(names(d.SubscriptionAgents.or(subscriptionAgents))) == 0, "subscriptionAgents skips every subscription")
	add(departs(s.paidProvider, defaultPaidProvider), "paidFallbackProvider bills %q", s.paidProvider.Value)
	add(departs(s.paidModel, defaultPaidModel), "paidFallbackModel pays for %q", s.paidModel.Value)
	add(departs(d.EffortModel, budget.DefaultEffortModel), "effortModel prices work as %q", d.EffortModel.Value)
	add(d.AllowExtraUsage.Value, "allowExtraUsage pays past a subscription's limit")
	add(d.Isolation.Value == string(workspace.None), "isolation lets the agent change your own files")
	return risks
}
