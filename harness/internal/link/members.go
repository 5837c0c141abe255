package link

import (
	"bytes"
	"iter"
)

// Members yields the names and values of a valid JSON object in one pass, as parts of it. gjson
// cannot serve here: it decodes a copy of each string that it visits, which may be 50 MB.
func Members(raw []byte) iter.Seq2[[]byte, []byte] {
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
