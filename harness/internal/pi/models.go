package pi

import (
	"context"
	"slices"
	"strings"

	"example.com/runhost/harness"
)

// unknownModel is what Pi selects when it has no credential at all.
const unknownModel = "unknown"

// A catalog is what the extension found out about Pi and the model that would run.
type catalog struct {
	Version        string // Pi's; empty if the extension cannot tell
	Provider       string
	Model          string
	Models         []string // all of the provider's
	ConfigError    string   // why models.json was not loaded
	UnreadSettings string   // a file that names the default model, and that Pi could not parse
	Credential     credential
}

func (c catalog) name() string { return c.Provider + "/" + c.Model }

// checkModel requires the exact model that was asked for.
func (r route) checkModel(c catalog) error {
	var hint string
	if c.ConfigError != "" {
		hint = "; Pi also reports: " + c.ConfigError
	}
	known := slices.Contains(c.Models, c.Model)
	switch {
	case c.UnreadSettings != "":
		return harness.Errorf(harness.Model, "Pi cannot read its default model from %s: make that valid JSON, or name a model", c.UnreadSettings)
	case r.model == "" && !known && (!r.byDefault || c.Model == "" || c.Model == unknownModel):
		return harness.Errorf(harness.Auth, "Pi has no credential for any model: %s%s", keyMend(r.provider), hint)
	case r.byDefault && !known:
		return harness.Errorf(harness.Model,
			"Pi knows no model %s, the default in its settings.json: correct that, or name a model%s", c.name(), hint)
	case r.provider != "" && r.provider != c.Provider:
		return harness.Errorf(harness.Model,
			"Pi would choose %s, not a model of %s: name one that `pi --list-models` lists", c.name(), r.provider)
	case len(c.Models) == 0:
		return harness.Errorf(harness.Model,
			"Pi knows no provider %q: correct the name, or define it in Pi's models.json%s", c.Provider, hint)
	case !known:
		return harness.Errorf(harness.Model,
			"Pi knows no model %s: name exactly one that `pi --list-models` lists%s, or define it in Pi's models.json%s",
			c.name(), c.similar(), hint)
	}
	return nil
}

// similar names a few models whose ids contain the wanted one, or are contained in it.
func (c catalog) similar() string {
	const most = 3
	ids := slices.DeleteFunc(slices.Clone(c.Models), func(id string) bool {
		return !strings.Contains(id, c.Model) && !strings.Contains(c.Model, id)
	})
	if len(ids) == 0 {
		return ""
	}
	return " (such as " + strings.Join(ids[:min(len(ids), most)], ", ") + ")"
}

// configure selects the model and the effort, neither of which Pi may bend, and finds the payer.
func (s *session) configure(ctx context.Context, r route) (harness.Identity, error) {
	found := s.catalog.Load()
	if err := r.checkModel(*found); err != nil {
		return harness.Identity{}, err
	}
	billing, err := r.billing(*found)
	if err != nil {
		return harness.Identity{}, err
	}
	state, err := s.call(ctx, "get_state", nil)
	if err != nil {
		return harness.Identity{}, err
	}
	if state.Get("model.provider").Str != found.Provider || state.Get("model.id").Str != found.Model {
		if _, err := s.call(ctx, "set_model", object{"provider": found.Provider, "modelId": found.Model}); err != nil {
			return harness.Identity{}, err
		}
	}
	identity := harness.Identity{Model: found.name(), ID: state.Get("sessionFile").Str, Private: true, Billing: billing}
	return identity, s.setEffort(ctx, identity.Model)
}

func (s *session) setEffort(ctx context.Context, model string) error {
	effort := string(s.req.Effort)
	if effort == "" {
		return nil
	}
	answer, err := s.call(ctx, "get_available_thinking_levels", nil)
	if err != nil {
		return err
	}
	var levels []string
	for _, level := range answer.Get("levels").Array() {
		levels = append(levels, level.Str)
	}
	if !slices.Contains(levels, effort) {
		return harness.Errorf(harness.Model, "%s has no effort %q: choose one of %s", model, effort, strings.Join(levels, ", "))
	}
	_, err = s.call(ctx, "set_thinking_level", object{"level": effort})
	return err
}
