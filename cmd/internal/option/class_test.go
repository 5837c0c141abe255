package option_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/option"
)

type text = option.Opt[string]

func TestAnOptionWithoutAClassCannotExist(t *testing.T) {
	t.Parallel()
	for name, declaration := range map[string]any{
		"no class": &struct {
			A text `json:"a" help:"."`
		}{},
		"a misspelled class": &struct {
			A text `json:"a" class:"run" help:"."`
		}{},
		"harmless and not": &struct {
			A text `json:"a" class:"harmless,runs" help:"."`
		}{},
		"no tags": &struct{ A text }{},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if message, _ := recover().(string); !strings.Contains(message, "the option A needs") {
					t.Errorf("got %q", message)
				}
			}()
			option.Of(declaration)
		})
	}
}

func TestEveryGateStopsWhatIsNeitherHarmlessNorAllowedThere(t *testing.T) {
	t.Parallel()
	options := append(option.Of(&struct {
		A text `json:"harmless" class:"harmless" help:"."`
		B text `json:"closed" class:"spends,runs" help:"."`
		C text `json:"for_jobs" class:"reads" allow:"job" help:"."`
	}{}), option.Option{Name: "undeclared"})
	for _, gate := range []option.Gate{option.Config, option.MCP, option.Job} {
		want := map[option.Name][]option.Class{"closed": {option.Runs, option.Spends}, "undeclared": option.Harms}
		if gate != option.Job {
			want["for_jobs"] = []option.Class{option.Reads}
		}
		for _, o := range options {
			if got := gate.Stops(o); !slices.Equal(got, want[o.Name]) {
				t.Errorf("the gate %s stops %s for %v", gate, o.Name, got)
			}
		}
	}
}

func TestEveryValueOfANewKeyIsAPower(t *testing.T) {
	t.Parallel()
	for _, o := range option.Of(&struct {
		A text                 `key:"a" class:"runs" help:"."`
		B option.Opt[bool]     `key:"b" class:"spends" help:"."`
		C option.Opt[[]string] `key:"c" class:"reads" default:"x" help:"."`
		D text                 `key:"d" class:"runs" default:"on" help:"."`
	}{option.Some("sh\x1b"), option.Some(true), option.Some([]string{}), option.Some("")}) {
		want := map[string]string{"a": `a runs "sh\x1b"`, "b": `b spends "true"`, "c": "c is empty", "d": "d is empty"}[o.Key]
		if got := o.Powers(); !o.Departs() || !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
