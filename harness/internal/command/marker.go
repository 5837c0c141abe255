package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/protocol"
)

const markerWord = "CONTRACTOR_USAGE"

// cutMarker returns what follows the word, if it opens line. Anywhere else it is only being quoted.
func cutMarker(line []byte) (body string, ok bool) {
	rest, ok := bytes.CutPrefix(bytes.TrimLeft(line, " \t\r\uFEFF"), []byte(markerWord))
	if !ok || len(rest) > 0 && strings.IndexByte(" \t\r\n{", rest[0]) < 0 {
		return "", false
	}
	return string(bytes.TrimSpace(rest)), true
}

// parseMarker reads an increment that is spelled as OpenAI, Anthropic, Codex or Pi would.
func parseMarker(body string) (harness.Usage, error) {
	if !isJSON(body, "{") {
		return harness.Usage{}, errors.New("the word must be followed by one JSON object on the same line")
	}
	m := marker{top: gjson.Parse(body)}
	if m.usage = m.top.Get("usage"); m.usage.Type == gjson.Null {
		m.usage = m.top
	} else if !m.usage.IsObject() {
		return harness.Usage{}, errors.New("usage must be an object")
	}
	usage := harness.Usage{Model: m.top.Get("model").Str, Tokens: m.tokens(), Cost: m.cost()}
	switch {
	case m.err != nil:
		return harness.Usage{}, m.err
	case !m.known:
		return harness.Usage{}, errors.New("it gives neither tokens, such as usage.prompt_tokens, nor total_cost_usd")
	}
	return usage, nil
}

type marker struct {
	top, usage gjson.Result
	known      bool  // some field was recognised
	err        error // about the first bad one
}

func (m *marker) tokens() protocol.Tokens {
	t := protocol.Tokens{
		Input:      m.count("prompt_tokens", "input_tokens", "input", "inputTokens"),
		Output:     m.count("completion_tokens", "output_tokens", "output", "outputTokens"),
		CacheRead:  m.count("cache_read_input_tokens", "cacheRead", "cacheReadTokens"),
		CacheWrite: m.count("cache_creation_input_tokens", "cacheWrite", "cacheWriteTokens"),
	}
	// OpenAI and Codex count cached tokens within the input. Gateways give both spellings at once.
	read := m.count("prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", "cached_input_tokens")
	written := m.count("prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens", "cache_write_input_tokens")
	t.Input = max(t.Input-read-written, 0)
	t.CacheRead, t.CacheWrite = max(t.CacheRead, read), max(t.CacheWrite, written)

	switch total := m.count("total_tokens", "totalTokens"); {
	case t.Total() == 0:
		t.Input = total
	case t.Total() < total: // some providers count reasoning in the total, but not in the output
		reasoning := m.count("completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens")
		t.Output += min(total-t.Total(), reasoning)
	}
	return t
}

// count returns the first of the named counts that is given.
func (m *marker) count(names ...string) int64 {
	for _, name := range names {
		value := m.usage.Get(name)
		if value.Type == gjson.Null {
			continue
		}
		m.known = true
		if n := value.Num; value.Type != gjson.Number || n < 0 || n > link.MaxTokens || n != math.Trunc(n) {
			m.err = cmp.Or(m.err, fmt.Errorf("%s must be a whole number from 0 to %d", name, int64(link.MaxTokens)))
			return 0
		}
		return int64(value.Num)
	}
	return 0
}

func (m *marker) cost() protocol.Money {
	for _, name := range []string{"total_cost_usd", "cost_usd", "usage.cost.total", "usage.cost", "cost.total", "cost"} {
		value := m.top.Get(name)
		if value.Type == gjson.Null || value.IsObject() {
			continue
		}
		m.known = true
		cost, err := dollars(value)
		if err != nil {
			m.err = cmp.Or(m.err, fmt.Errorf("%s: %w", name, err))
		}
		return cost
	}
	return 0
}
