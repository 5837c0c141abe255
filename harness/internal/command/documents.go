package command

import (
	"encoding/json"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// documents yields text if it is one JSON object or array, or else each of its lines that is an object.
func documents(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		text := strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
		if isJSON(text, "{[") {
			yield(text)
			return
		}
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); isJSON(line, "{") && !yield(line) {
				return
			}
		}
	}
}

// isJSON reports whether text is JSON that starts with one of openers. Unlike gjson, package json bounds nesting.
func isJSON(text, openers string) bool {
	return text != "" && strings.IndexByte(openers, text[0]) >= 0 && json.Valid([]byte(text))
}

// valuesAt yields the value at a dotted path in each of text's documents that has one.
func valuesAt(text, path string) iter.Seq[gjson.Result] {
	segments := strings.Split(path, ".")
	for i, segment := range segments {
		segments[i] = gjson.Escape(segment)
	}
	path = strings.Join(segments, ".")
	return func(yield func(gjson.Result) bool) {
		for document := range documents(text) {
			if value := gjson.Get(document, path); value.Exists() && !yield(value) {
				return
			}
		}
	}
}

// isPlainText reports whether text's size says something about its tokens. That of JSON does not:
// a stream of events may repeat one message a thousand times.
func isPlainText(text string) bool {
	structured := 0
	for document := range documents(text) {
		structured += len(document)
	}
	return 2*structured < len(strings.TrimSpace(text))
}
