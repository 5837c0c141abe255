package option

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/runhost/protocol"
)

// Apply returns a copy of a Start's options, in which each option that is set has the place that its start tag names.
func Apply(start protocol.Options, options []Option) (protocol.Options, error) {
	layers := []any{start}
	for _, o := range options {
		if o.start == "" || o.Value.IsZero() {
			continue
		}
		layer := o.Value.inStart()
		for _, name := range slices.Backward(strings.Split(o.start, ".")) {
			layer = map[string]any{name: layer}
		}
		layers = append(layers, layer)
	}

	var applied protocol.Options
	for _, layer := range layers {
		data, err := json.Marshal(layer)
		if err == nil {
			decoder := json.NewDecoder(bytes.NewReader(data))
			decoder.DisallowUnknownFields()
			err = decoder.Decode(&applied)
		}
		if err != nil {
			return protocol.Options{}, fmt.Errorf("put the options into a Start: %w", err)
		}
	}
	return applied, nil
}
