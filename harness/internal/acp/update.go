package acp

import (
	"bytes"
	"encoding/json"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness/internal/link"
	"example.com/runhost/internal/clip"
)

// An update holds the fields of a session/update as JSON. They are parts of the line, and as short-lived.
type update struct {
	sessionID, kind, messageID, content, cost, used []byte

	callID, title, toolKind, status, input, output []byte
}

func parseUpdate(params []byte) (u update) {
	for name, value := range link.Members(params) {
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
	for name, value := range link.Members(fields) {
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
		case "used":
			u.used = value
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
		end += clip.EscapeLength(text[end:])
	}
	return len(text) - len(clip.Tail(text, len(text)-end))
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
