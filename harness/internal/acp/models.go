package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/internal/clip"
)

// maxListed bounds the choices that an error names.
const maxListed = 20

// A setting is a choice that a session offers.
type setting struct {
	current string
	choices []string

	method string // that changes it
	params object // of that method, but for the session's id and the value
	key    string // of the value
}

// configure applies the request's model, effort and access. state is the answer that opened the session.
func (s *session) configure(ctx context.Context, req harness.Request, state gjson.Result) (model string, err error) {
	models := findSetting(state, "model")
	changed, err := s.choose(ctx, "model", models, req.Model)
	if err != nil {
		return "", err
	}
	efforts := findSetting(state, "thought_level")
	if changed.Get("configOptions").IsArray() { // another model may have other levels
		efforts = findSetting(changed, "thought_level")
	}
	if _, err := s.choose(ctx, "effort", efforts, string(req.Effort)); err != nil {
		return "", err
	}
	if req.Access != harness.Write {
		err = s.restrict(ctx, findSetting(state, "mode"))
	}
	return cmp.Or(req.Model, models.current), err
}

func (s *session) choose(ctx context.Context, what string, offered setting, value string) (answer gjson.Result, err error) {
	switch {
	case value == "" || value == offered.current:
		return answer, nil
	case len(offered.choices) == 0:
		s.sink.Notice(fmt.Sprintf("%s offers no choice of %s, so it was not told to use %s", s.name, what, value))
		return answer, nil
	case !slices.Contains(offered.choices, value):
		listed := clip.AndMore(offered.choices[:min(len(offered.choices), maxListed)], len(offered.choices))
		return answer, harness.Errorf(harness.Model, "%s has no %s %q; it offers %s", s.name, what, value, strings.Join(listed, ", "))
	}
	answer, err = s.set(ctx, offered, value)
	return answer, s.classify(err, harness.Model)
}

// restrict chooses a mode that changes nothing. Refusing permission is not enough, since an agent need not ask.
func (s *session) restrict(ctx context.Context, modes setting) error {
	for _, mode := range []string{"read-only", "ask", "plan"} {
		if slices.Contains(modes.choices, mode) {
			_, err := s.set(ctx, modes, mode)
			return s.classify(err, harness.Agent)
		}
	}
	s.sink.Notice(s.name + " has no read-only mode: only the changes that it asks permission for can be refused")
	return nil
}

func (s *session) set(ctx context.Context, offered setting, value string) (gjson.Result, error) {
	offered.params["sessionId"], offered.params[offered.key] = s.id, value
	return s.call(ctx, offered.method, offered.params)
}

// findSetting reads a category of configOptions, or else the field that older agents have for it.
func findSetting(state gjson.Result, category string) setting {
	for _, option := range state.Get("configOptions").Array() {
		if cmp.Or(option.Get("category").Str, option.Get("id").Str) == category {
			return setting{
				current: option.Get("currentValue").Str,
				choices: texts(option.Get("options.#.value"), option.Get("options.#.options.#.value|@flatten")), // flat or in groups
				method:  "session/set_config_option", params: object{"configId": option.Get("id").Str}, key: "value",
			}
		}
	}
	switch category {
	case "model":
		return setting{
			current: state.Get("models.currentModelId").Str, choices: texts(state.Get("models.availableModels.#.modelId")),
			method: "session/set_model", params: object{}, key: "modelId",
		}
	case "mode":
		return setting{
			current: state.Get("modes.currentModeId").Str, choices: texts(state.Get("modes.availableModes.#.id")),
			method: "session/set_mode", params: object{}, key: "modeId",
		}
	}
	return setting{}
}

func texts(lists ...gjson.Result) (all []string) {
	for _, list := range lists {
		for _, item := range list.Array() {
			all = append(all, item.Str)
		}
	}
	return all
}
