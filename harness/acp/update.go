package acp

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// An update holds the fields of a session/update as JSON. They are parts of the line, and as short-lived.
type update struct {
	sessionID, kind, messageID, content, cost []byte

	callID, title, toolKind, status, input, output []byte
}

func parseUpdate(params []byte) (u update) {
	for name, value := range members(params) {
		switch string(name) {
		case "sessionId":
			u.sessionID = value
		case "update", "toolCall": // a request for permission describes its call in the same fields
			u.fill(value)
		}
	}
	return u
}

func (u *update) fill(fields []byte) {
	for name, value := range members(fields) {
		if string(value) == "null" {
			continue
		}
		switch string(name) {
		case "sessionUpdate":
			u.kind = value
		case "messageId":
			u.messageID = value
		case "content":
			u.content = value
		case "cost":
			u.cost = value
		case "toolCallId":
			u.callID = value
		case "title":
			u.title = value
		case "kind":
			u.toolKind = value
		case "status":
			u.status = value
		case "rawInput":
			u.input = value
		case "rawOutput":
			u.output = value
		}
	}
}

// members yields the names and values of a valid JSON object in one pass, as parts of it. gjson
// cannot serve here: it decodes a copy of each string that it visits, which may be 50 MB.
func members(raw []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		if len(raw) == 0 || raw[0] != '{' {
			return
		}
		for rest := skipSeparators(raw[1:]); rest[0] == '"'; {
			name := rest[:stringLength(rest)]
			rest = skipSeparators(rest[len(name):])
			value := rest[:valueLength(rest)]
			if !yield(name[1:len(name)-1], value) {
				return
			}
			rest = skipSeparators(rest[len(value):])
		}
	}
}

func skipSeparators(raw []byte) []byte {
	for raw[0] <= ' ' || raw[0] == ':' || raw[0] == ',' {
		raw = raw[1:]
	}
	return raw
}

// valueLength measures the value at the start of raw, which is the rest of an object.
func valueLength(raw []byte) int {
	switch raw[0] {
	case '"':
		return stringLength(raw)
	case '{', '[':
	default:
		return bytes.IndexAny(raw, ",} \t\r\n")
	}
	for i, depth := 0, 0; ; i++ {
		switch raw[i] {
		case '"':
			i += stringLength(raw[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
}

// stringLength measures the string at the start of raw, with its quotes.
func stringLength(raw []byte) int {
	for end := 1; ; {
		end += bytes.IndexByte(raw[end:], '"') + 1
		if backslashes := end - 1 - len(bytes.TrimRight(raw[:end-1], `\`)); backslashes%2 == 0 {
			return end
		}
	}
}

// stringPieces decodes a JSON string in pieces of about size bytes, and yields nothing for another value.
func stringPieces(raw []byte, size int) iter.Seq[string] {
	return func(yield func(string) bool) {
		if raw[0] != '"' {
			return
		}
		for rest := raw[1 : len(raw)-1]; len(rest) > 0; {
			piece := rest[:pieceLength(rest, size)]
			if !yield(unescape(piece)) {
				return
			}
			rest = rest[len(piece):]
		}
	}
}

// pieceLength returns the first place from size on that lies in no character, escape or surrogate pair.
func pieceLength(text []byte, size int) (end int) {
	if len(text) <= size {
		return len(text)
	}
	for end < size {
		plain := bytes.IndexByte(text[end:size], '\\')
		if plain < 0 {
			end = size
			break
		}
		end += plain
		end += escapeLength(text[end:])
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	return end
}

func escapeLength(text []byte) int {
	const unit = len(`\ud83d`)
	switch {
	case text[1] != 'u':
		return len(`\n`)
	case isSurrogate(text, "89abAB") && isSurrogate(text[unit:], "cdefCDEF"):
		return 2 * unit
	}
	return unit
}

// isSurrogate reports whether text opens with the escape of a surrogate whose second digit is among digits.
func isSurrogate(text []byte, digits string) bool {
	return len(text) > 3 && text[0] == '\\' && text[1] == 'u' && bytes.ContainsAny(text[2:3], "dD") && bytes.ContainsAny(text[3:4], digits)
}

func unescape(text []byte) string {
	if bytes.IndexByte(text, '\\') < 0 {
		return string(text)
	}
	var decoded string
	_ = json.Unmarshal(slices.Concat([]byte(`"`), text, []byte(`"`)), &decoded) // it is a valid string
	return decoded
}

// stringOf decodes a short JSON string. Any other value gives "".
func stringOf(raw []byte) string { return gjson.ParseBytes(raw).Str }

// equalsString compares a JSON value with text, as a rule without decoding it.
func equalsString(raw []byte, text string) bool {
	return len(raw) >= 2 && string(raw[1:len(raw)-1]) == text || stringOf(raw) == text
}
