// Package clip cuts lists to a number of items, and text to a number of bytes, but never inside a character.
package clip

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Head returns the longest start of text that has at most limit bytes.
func Head[T ~string | ~[]byte](text T, limit int) T {
	if len(text) <= limit {
		return text
	}
	for back := 1; back < utf8.UTFMax && limit > 0 && !utf8.RuneStart(text[limit]); back++ {
		limit--
	}
	return text[:limit]
}

// Tail returns the longest end of text that has at most limit bytes.
func Tail[T ~string | ~[]byte](text T, limit int) T {
	start := max(len(text)-limit, 0)
	for on := 1; on < utf8.UTFMax && 0 < start && start < len(text) && !utf8.RuneStart(text[start]); on++ {
		start++
	}
	return text[start:]
}

// Text is [Head] with an ellipsis where something was cut. It shares no memory with text, so keeping it keeps no more than it shows.
func Text(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	return Head(text, limit) + "…"
}

// End is [Tail] with an ellipsis where something was cut.
func End(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return "…" + Tail(text, limit)
}

// Latest returns the last n items.
func Latest[T any](items []T, n int) []T { return items[max(len(items)-n, 0):] }

// Some describes the first items, and counts the rest in one more, such as "and 3 more".
func Some[T any](items []T, most int, describe func(T) string) (parts []string) {
	for _, item := range items[:min(len(items), most)] {
		parts = append(parts, describe(item))
	}
	return AndMore(parts, len(items))
}

// AndMore is [Some] for a list that was cut earlier, and had total items.
func AndMore(shown []string, total int) []string {
	if more := total - len(shown); more > 0 {
		return append(slices.Clip(shown), fmt.Sprintf("and %d more", more))
	}
	return shown
}
