package host

import (
	"encoding/json"
	"reflect"
	"slices"

	"example.com/runhost/harness"
	"example.com/runhost/harness/secret"
	"example.com/runhost/protocol"
)

func newMasker(cfg Config) *secret.Masker {
	variables := slices.Clone(cfg.Env)
	for _, h := range cfg.Registry {
		if configured, ok := h.(harness.Configured); ok {
			variables = append(variables, configured.Variables()...)
		}
	}
	return secret.New(variables, cfg.Secrets...)
}

// spared lists the fields that redact leaves alone, as Type.Field. Every other string is masked, so a
// new field is safe until somebody decides otherwise. A string of a named type is one of that type's constants.
var spared = map[string]bool{
	// These are masked at their source: deltas across chunks, tool payloads before they are shortened, and a session's model once.
	"TextDelta.Text": true, "ToolStarted.Input": true, "ToolFinished.Output": true, "SessionEvent.Session": true,
	// These identify something, and would be useless with a part masked. No agent words them.
	"Checkpoint.Tree": true, "Checkpoint.Commit": true, "Checkpoint.Head": true,
	"CycleFinished.Tree": true, "CycleFinished.Commit": true, "CycleFinished.Head": true, "Commit.SHA": true,
	"HarnessSession.ID": true, "HarnessSession.Cwd": true, "Target.Child": true, "LedgerLine.Session": true,
	"CycleStarted.Agent": true, "CycleFinished.Agent": true, "RouteAttempted.Agent": true, "LedgerLine.Agent": true,
	"RouteAttempted.Outcome": true, "PullRequest.URL": true,
}

// redact returns a copy of a payload with the secrets masked.
func redact(mask *secret.Masker, payload protocol.Payload) protocol.Payload {
	if wrapped, ok := payload.(protocol.SessionEvent); ok {
		if _, isDelta := wrapped.Event.(protocol.TextDelta); isDelta { // they come in floods, and have nothing that is not spared
			return payload
		}
	}
	redactValue(mask, reflect.ValueOf(&payload).Elem())
	return payload
}

// redactValue changes v, and copies whatever v shares with other values before it changes that.
func redactValue(mask *secret.Masker, v reflect.Value) {
	switch kind := v.Kind(); {
	case v.IsZero():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(mask.Text(v.String()))
	case v.Type() == reflect.TypeFor[json.RawMessage]():
		v.SetBytes(mask.JSON(v.Bytes()))
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !spared[v.Type().Name()+"."+field.Name] {
				redactValue(mask, value)
			}
		}
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			redactValue(mask, v.Index(i))
		}
	case kind == reflect.Pointer, kind == reflect.Interface:
		own := reflect.New(v.Elem().Type())
		own.Elem().Set(v.Elem())
		if redactValue(mask, own.Elem()); kind == reflect.Interface {
			own = own.Elem()
		}
		v.Set(own)
	}
}
