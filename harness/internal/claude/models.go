package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/harness"
	"example.com/runhost/protocol"
)

// A catalog lists the CLI's aliases, and the model that it was started with.
type catalog []model

type model struct {
	Value       string   `json:"value"`
	Resolved    string   `json:"resolvedModel"`
	Description string   `json:"description"`
	Efforts     []string `json:"supportedEffortLevels"`
	ThinkingOff bool     `json:"supportsThinkingOff"`
}

// custom reports whether the CLI lists m only because it was asked for.
func (m model) custom() bool { return m.Description == "Custom model" }

// check refuses a model or an effort that cannot work. It is no test of entitlement, and it lets pass
// what only the server can judge: a Claude model newer than the CLI, or a name of a paid gateway.
func (c catalog) check(req harness.Request, sink harness.Sink) error {
	name, _, _ := strings.Cut(cmp.Or(req.Model, "default"), "[") // as in "opus[1m]"
	i := slices.IndexFunc(c, func(m model) bool {
		return m.Value == req.Model || strings.EqualFold(m.Value, name) || strings.EqualFold(m.Resolved, name)
	})
	switch {
	case i < 0 && req.Model == "":
		return nil
	case i < 0, c[i].custom() && req.Auth != protocol.AuthAPI && !strings.HasPrefix(name, "claude-"):
		return harness.Errorf(harness.Model, "claude does not know the model %q; choose one of %s, or a full name", req.Model, c.aliases())
	}
	return c[i].checkEffort(req.Effort, sink)
}

func (c catalog) aliases() string {
	var names []string
	for _, m := range c {
		if !m.custom() {
			names = append(names, m.Value)
		}
	}
	return strings.Join(names, ", ")
}

func (m model) checkEffort(effort protocol.Effort, sink harness.Sink) error {
	name := cmp.Or(m.Resolved, m.Value)
	switch {
	case effort == "":
	case effort == protocol.EffortOff:
		if !m.ThinkingOff {
			sink.Notice(name + " cannot turn thinking off, and runs at its default effort")
		}
	case len(m.Efforts) == 0:
		sink.Notice(fmt.Sprintf("%s has no effort levels, so %q has no effect", name, effort))
	case !slices.Contains(m.Efforts, effortLevel(effort)):
		return harness.Errorf(harness.Model, "%s does not support the effort %q; choose one of %s", name, effort, strings.Join(m.Efforts, ", "))
	}
	return nil
}

func effortLevel(effort protocol.Effort) string {
	if effort == protocol.EffortMinimal {
		return string(protocol.EffortLow)
	}
	return string(effort)
}
