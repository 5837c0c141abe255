package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.com/runhost/schemas"
)

// DecodeStrict checks one JSON document against a schema and decodes it into v. It reads
// JSON as JavaScript does: the last of duplicate keys wins, and 1.0 and 1e3 are integers.
// Its errors never quote the document.
func DecodeStrict(data []byte, schema schemas.Schema, v any) error {
	if nestsDeeperThan(data, maxFrameDepth) {
		return fmt.Errorf("nested more than %d levels deep; send such data as a string", maxFrameDepth)
	}
	tree, err := decodeTree(data)
	if err != nil {
		return err
	}
	if err := schema.Validate(tree); err != nil {
		return err
	}
	// Decoding the checked tree, not the text, leaves no room for the two to differ.
	checked, err := json.Marshal(tree)
	if err != nil {
		return err
	}
	return json.Unmarshal(checked, v)
}

func decodeTree(data []byte) (any, error) {
	const mend = "each frame must be one JSON object on one line"
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("not valid JSON at byte %d; %s", syntax.Offset, mend)
		}
		return nil, errors.New("the JSON ends too early; " + mend)
	}
	if end := decoder.InputOffset(); len(bytes.TrimSpace(data[end:])) > 0 {
		return nil, fmt.Errorf("text follows the JSON at byte %d; %s", end, mend)
	}
	return normalizeNumbers(tree), nil
}

func normalizeNumbers(node any) any {
	switch node := node.(type) {
	case map[string]any:
		for key, value := range node {
			node[key] = normalizeNumbers(value)
		}
	case []any:
		for i, value := range node {
			node[i] = normalizeNumbers(value)
		}
	case json.Number:
		return normalizeNumber(node)
	}
	return node
}

// normalizeNumber spells integers as Go's decoder wants them, and tames the exponents and
// lengths that would stall the validator. Short decimals keep their text: money is exact.
func normalizeNumber(number json.Number) json.Number {
	const longest = 40
	value, _ := strconv.ParseFloat(string(number), 64) // out of range is ±Inf
	value = max(min(value, math.MaxFloat64), -math.MaxFloat64)
	if value != math.Trunc(value) && len(number) <= longest && !strings.ContainsAny(string(number), "eE") {
		return number
	}
	switch {
	case value == 0:
		return "0" // also for -0
	case value == math.Trunc(value) && math.Abs(value) < math.MaxInt64:
		return json.Number(strconv.FormatInt(int64(value), 10))
	default:
		return json.Number(strconv.FormatFloat(value, 'g', -1, 64)) // 1e300 must not become 301 digits
	}
}

func nestsDeeperThan(data []byte, limit int) bool {
	depth, inString := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > limit {
				return true
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return false
}
