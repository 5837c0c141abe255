package host

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"

	"example.com/runhost/harness/secret"
	"example.com/runhost/internal/clip"
	"example.com/runhost/protocol"
)

const maxPayload = 256 << 10

// toolPayload makes an agent's tool input or output fit for a frame: valid, masked and small.
func toolPayload(mask *secret.Masker, raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 {
		return nil
	}
	if !json.Valid(raw) {
		return quote(protocol.Shorten(mask.Text(string(raw)), maxPayload/8))
	}
	if raw = mask.JSON(raw); len(raw) <= maxPayload {
		return raw
	}
	// Cutting strings keeps the shape, and with it such things as the path of a written file.
	for _, longest := range []int{maxPayload * 3 / 4, maxPayload / 16, maxPayload / 256} {
		if short, fits := shortenStrings(raw, longest); fits {
			return short
		}
	}
	return quote(string(clip.Head(raw, maxPayload/4)) + protocol.ShortenedMark(len(raw)))
}

// shortenStrings cuts the strings of valid JSON that are longer than longest.
func shortenStrings(raw []byte, longest int) (short []byte, fits bool) {
	for i := 0; i < len(raw) && len(short) <= maxPayload; i++ {
		short = append(short, raw[i])
		if raw[i] != '"' {
			continue
		}
		start, cut, size := i+1, 0, 0
		for i = start; raw[i] != '"'; {
			if cut == 0 && i-start >= longest && utf8.RuneStart(raw[i]) {
				cut = i
			}
			next := i + clip.EscapeLength(raw[i:])
			i, size = next, size+textLength(raw[i:next])
		}
		if cut == 0 {
			short = append(short, raw[start:i]...)
		} else {
			short = append(append(short, raw[start:cut]...), protocol.ShortenedMark(size)...)
		}
		short = append(short, '"')
	}
	return short, len(short) <= maxPayload
}

// textLength returns how many bytes of text a byte or an escape of a JSON string stands for.
func textLength(unit []byte) int {
	switch len(unit) {
	case len(`\u0000`):
		code, _ := strconv.ParseUint(string(unit[2:]), 16, 16) // the JSON is valid
		return len(string(rune(code)))
	case len(`\ud83d\ude00`):
		return utf8.UTFMax
	}
	return 1
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}
