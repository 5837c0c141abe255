package pi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
)

// greet waits until Pi and the extension have started, and returns Pi's version.
func (s *session) greet(ctx context.Context) (version string, err error) {
	// Pi reads no command before its extensions have started, so the catalog precedes this answer.
	_, err = s.call(ctx, "get_state", nil)
	switch found := s.catalog.Load(); {
	case err != nil && s.link.Err() == nil:
		return "", err
	case err == nil && found == nil:
		err = harness.Errorf(harness.Crash, "Pi did not start the host's extension: %s", s.link.StderrTail())
	case err == nil && link.CompareVersions(found.Version, minVersion) >= 0:
		return found.Version, nil
	}
	// Asking costs as much as a launch. It is worth that now: a broken or old Pi explains any failure best.
	version, unfit := link.Version(ctx, s.req, s.cli("--version"), minVersion)
	return version, cmp.Or(unfit, err)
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

// call sends a command and returns the data of its response.
func (s *session) call(ctx context.Context, command string, fields object) (gjson.Result, error) {
	// Calls are made one at a time, so a command's name is id enough.
	request := object{"id": command, "type": command}
	maps.Copy(request, fields)
	response, err := s.calls.Call(ctx, s.link, command, command, request)
	if err != nil {
		return gjson.Result{}, err
	}
	if !response.Get("success").Bool() {
		err := fmt.Errorf("pi refused %s: %s", command, response.Get("error").Str)
		if command == "set_model" {
			err = &harness.Error{Class: harness.Model, Err: err}
		}
		return gjson.Result{}, err
	}
	return response.Get("data"), nil
}
