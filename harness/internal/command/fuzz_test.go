package command

import (
	"strings"
	"testing"

	"example.com/runhost/harness/internal/link"
)

func FuzzMarker(f *testing.F) {
	f.Add(`CONTRACTOR_USAGE {"usage":{"prompt_tokens":1,"prompt_tokens_details":{"cached_tokens":5}},"total_cost_usd":0.1}`)
	f.Add(`CONTRACTOR_USAGE{"usage":{"input":1e12,"cost":{"total":"1"}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		body, _ := cutMarker([]byte(line))
		usage, err := parseMarker(body)
		n := usage.Tokens
		if min(n.Input, n.Output, n.CacheRead, n.CacheWrite, int64(usage.Cost)) < 0 || n.Total() > 4*link.MaxTokens || err != nil && n.Total() > 0 {
			t.Fatalf("got %+v, %v", usage, err)
		}
	})
}

func FuzzDocuments(f *testing.F) {
	f.Add("noise\n{\"a\":[{\"b\":\"c\"}]}\n{", "a.0.b")
	f.Add(`{"@this":1}`, "@this")
	f.Fuzz(func(t *testing.T, text, path string) {
		for value := range valuesAt(text, path) {
			if !strings.Contains(text, value.Raw) {
				t.Fatalf("%q is not in the text", value.Raw)
			}
		}
	})
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{`a {{prompt}} "$(b '{{prompt}}')"`, "cat <<E\n{{prompt}}\nE", `a $'{{prompt}}' >{{prompt}}`, "`\\`{{prompt}}\\``"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, template string) {
		script, err := compileTemplate(template)
		if err == nil && (strings.Contains(script, placeholder) || strings.Count(script, inQuotes) < strings.Count(template, placeholder)) {
			t.Fatalf("a placeholder was lost in %q", script)
		}
		if passing, err := passArguments(script); err == nil && !strings.Contains(passing, "@") {
			t.Fatalf("the arguments are lost in %q", passing)
		}
	})
}
