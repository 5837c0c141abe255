package view

import (
	"encoding/json"
	"io"
	"strings"
)

// JSON writes value, indented, for state.json and --json. It escapes the control characters
// that JSON would let through to a terminal.
func JSON(w io.Writer, value any) error { return encodeJSON(w, value, "  ") }

// JSONLine is [JSON] on one line.
func JSONLine(w io.Writer, value any) error { return encodeJSON(w, value, "") }

func encodeJSON(w io.Writer, value any, indent string) error {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := b.String()
	if !isPlain(text) {
		text = replaceControls(text, `\u%04x`)
	}
	return write(w, text)
}
