package option_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/internal/budget"
	"example.com/runhost/protocol"
)

func TestEachFrontEndSpellsAnOptionAndNoneTouchesAValue(t *testing.T) {
	t.Parallel()
	const value = "my-fallbackCost --max-iterations %s"
	_, unpriced := budget.NewPlan(&protocol.Budget{USD: 1, EffortModel: value}, budget.Prices{})
	_, endless := budget.NewPlan(&protocol.Budget{Tokens: 1, FallbackTokens: new(int64)}, budget.Prices{})
	err := option.Errorf("run 1: %w", errors.Join(
		&option.UsageError{Err: unpriced},
		option.Errorf("%w, or %s: %w", endless, option.Name("dry_run"), fs.ErrNotExist),
	))
	for _, c := range []struct {
		spelling option.Spelling
		names    []any
	}{
		{nil, []any{"--effort-model", "--fallback-tokens", "--max-iterations", "--dry-run"}},
		{option.AsJSON, []any{"effort_model", "fallback_tokens", "max_iterations", "dry_run"}},
		{option.AsKey, []any{"effortModel", "fallbackIterationTokens", "maxIterations", "--dry-run"}},
	} {
		want := fmt.Sprintf(`^run 1: %s "my-fallbackCost --max-iterations %%s" has no price.*\n%s is 0.* set %s too, or %s: file does not exist$`, c.names...)
		spelled := option.Spelled(err, func(n option.Name) string { return c.spelling.Sprintf("%s", n) })
		for _, got := range []string{c.spelling.Message(err), spelled.Error()} {
			if !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		if !errors.Is(spelled, fs.ErrNotExist) || !errors.As(spelled, new(*option.UsageError)) {
			t.Errorf("%v has lost a cause", spelled)
		}
	}
	quoting := fmt.Errorf("the task is %q: %w", "--dry-run", option.Errorf("%s", option.Name("dry_run")))
	if got := option.Spelling(option.AsJSON).Message(quoting); !strings.HasPrefix(got, `the task is "--dry-run"`) {
		t.Errorf("a wrapper's own words became %q", got)
	}
	if got := endless.Error(); !strings.HasPrefix(got, "fallbackTokens is 0") || !strings.HasSuffix(got, "set maxCycles too") {
		t.Errorf("a host would say %q", got)
	}
}

// The compiler cannot tell a misspelled name from a good one.
func TestEveryNameInTheCodeIsThatOfAnOptionOrAnArgument(t *testing.T) {
	t.Parallel()
	cmd := os.DirFS("../..")
	var source strings.Builder
	err := fs.WalkDir(cmd, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(cmd, path)
		source.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, use := range regexp.MustCompile(`\bName\("([^"]*)"\)`).FindAllStringSubmatch(source.String(), -1) {
		if !regexp.MustCompile(`json:"` + use[1] + `[",].*help:`).MatchString(source.String()) {
			t.Errorf("nothing declares %s", use[0])
		}
	}
}
