package view

import (
	"bytes"
	"encoding/json"
	"io"
)

// JSON writes value, indented, for state.json and --json. It escapes the control characters
// that JSON would let through to a terminal.
func JSON(w io.Writer, value any) error { return encodeJSON(w, value, "  ") }

func encodeJSON(w io.Writer, value any, indent string) error {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	text := b.Bytes()
	if !isPlain(text) && bytes.ContainsFunc(text, isControl) {
		text = []byte(replaceControls(b.String(), `\u%04x`))
	}
	_, err := w.Write(text)
	return err
}
