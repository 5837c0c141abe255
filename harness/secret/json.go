package secret

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON masks the secrets in the strings of a JSON value, however they are escaped. Structure,
// numbers and all other strings keep their bytes. If there is nothing to mask, it returns raw itself.
func (m *Masker) JSON(raw json.RawMessage) json.RawMessage {
	if m.Empty() || !m.suspect(raw) {
		return raw
	}
	var out []byte
	copied := 0
	for start, end := nextString(raw, 0); start >= 0; start, end = nextString(raw, end) {
		var text string
		if literal := raw[start:end]; !m.suspect(literal) || json.Unmarshal(literal, &text) != nil {
			continue
		}
		if masked := m.Text(text); masked != text {
			out = fmt.Appendf(append(out, raw[copied:start]...), `"%s"`, escape(masked, false))
			copied = end
		}
	}
	if out == nil {
		return raw
	}
	return append(out, raw[copied:]...)
}

// suspect reports whether JSON text may hold a secret: in a known spelling, or behind one of the
// escapes that encoders are free to use or not.
func (m *Masker) suspect(raw []byte) bool {
	has := func(text string) bool { return bytes.Contains(raw, []byte(text)) }
	return has(`\u`) || has(`\/`) || slices.ContainsFunc(m.needles(), func(n needle) bool {
		// A spelling with a backslash may have been escaped once more.
		return has(n.text) || strings.Contains(n.text, `\`) && has(`\\`)
	})
}

// nextString returns the bounds of the first string literal in raw[from:], or -1.
func nextString(raw []byte, from int) (start, end int) {
	start = bytes.IndexByte(raw[from:], '"')
	if start < 0 {
		return -1, -1
	}
	start += from
	for i := start + 1; i < len(raw); i++ {
		switch raw[i] {
		case '\\':
			i++
		case '"':
			return start, i + 1
		}
	}
	return -1, -1
}

// spellings returns value as it is and as common JSON encoders write it. Some may be equal.
func spellings(value string) []string {
	plain := escape(value, false)
	return []string{
		value,
		plain,
		escape(plain, false),                 // JSON inside a JSON string
		escape(value, true),                  // Go
		escapeNonASCII(plain),                // Python
		strings.ReplaceAll(plain, "/", `\/`), // PHP
	}
}

// escape returns text as a JSON string without its quotes.
func escape(text string, html bool) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(html)
	_ = encoder.Encode(text) // a string always encodes
	return out.String()[len(`"`) : out.Len()-len("\"\n")]
}

func escapeNonASCII(text string) string {
	var out []byte
	for _, r := range text {
		if r < utf8.RuneSelf {
			out = append(out, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}
