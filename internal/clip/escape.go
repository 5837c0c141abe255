package clip

import "strings"

// EscapeLength returns how many bytes at the start of rest must stay together. rest is the end of a valid JSON string.
func EscapeLength(rest []byte) int {
	const unit = len(`\u0000`)
	switch {
	case rest[0] != '\\':
		return 1
	case rest[1] != 'u':
		return len(`\n`)
	case escapesSurrogate(rest, "89abAB") && escapesSurrogate(rest[unit:], "cdefCDEF"):
		return 2 * unit
	default:
		return unit
	}
}

// escapesSurrogate reports whether rest opens with \udX, where X is one of the digits of a pair's half.
func escapesSurrogate(rest []byte, half string) bool {
	return len(rest) > 3 && rest[0] == '\\' && rest[1] == 'u' && rest[2]|0x20 == 'd' && strings.IndexByte(half, rest[3]) >= 0
}
