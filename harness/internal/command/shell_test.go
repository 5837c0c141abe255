package command_test

import (
	"strings"
	"testing"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/command"
	"example.com/runhost/harness/internal/sessiontest"
)

func TestATemplateGetsThePromptByteForByteAndNeverRunsIt(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for template, want := range map[string]string{ // in want, @ is the prompt
		`cat`:                                    "@",
		`cat; printf '[%s]' {{prompt}}`:          "[@]",
		`printf '[%s]' "a {{prompt}}b"`:          "[a @b]",
		`printf '[%s]' 'a\{{prompt}}b'`:          `[a\@b]`,
		`printf '[%s]' --é={{prompt}}{{prompt}}`: "[--é=@@]",
		`printf '[%s]' "it's {{prompt}}" '"{{prompt}}' \"{{prompt}}`:              `[it's @]["@]["@]`,
		`printf %s "$(printf '[%s]' {{prompt}} "{{prompt}}" '{{prompt}}')"`:       "[@][@][@]",
		`printf %s "$(case a in a) printf '[%s]' {{prompt}};; esac){{prompt}}"`:   "[@]@",
		"printf %s \"`printf '[%s]' {{prompt}} '{{prompt}}'`\"":                   "[@][@]",
		`printf '[%s]' "${UNSET:-{{prompt}}}" ${UNSET:-{{prompt}}}`:               "[@][@]",
		`f() { printf '[%s]' {{prompt}}; }; set -- x; f y`:                        "[@]",
		`P={{prompt}} sh -c 'printf "[%s]" "$P" "$1"' sh {{prompt}}`:              "[@][@]",
		"# don't {{prompt}}\nprintf '[%s]' {{prompt}}":                            "[@]",
		"cat <<END | cat\n'{{prompt}}' \"{{prompt}}\"\nEND\nprintf %s {{prompt}}": "'@' \"@\"\n@",
	} {
		b.open(command.Shell(template, ""))
		if got, want := sessiontest.Answer(t, b.session, awkward), strings.ReplaceAll(want, "@", awkward); got != want {
			t.Errorf("%s\n got %q\nwant %q", template, got, want)
		}
	}
	b.Sh(b.req.Dir, "test ! -e ran")
}

func TestATemplateThatWouldRunThePromptIsRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for template, want := range map[string]string{
		" ":                                "empty",
		`agent "{{prompt}}`:                "malformed",
		`sh -c 'agent {{prompt}}'`:         "run as code",
		`env /bin/bash -lc "a {{prompt}}"`: "run as code",
		`eval agent {{prompt}}`:            "run as code",
		`echo $(( "{{prompt}}" ))`:         "run as code",
		`agent \{{prompt}}`:                "cannot follow",
		"cat <<'END'\n{{prompt}}\nEND":     "quoted delimiter",
	} {
		_, err := command.Shell(template, "").Open(t.Context(), b.req, new(sessiontest.Sink))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", template, err, want)
		}
	}
}

func TestATemplateTakesArgumentsAndAModel(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.req.Args, b.req.Tools = []string{"a b", "$c"}, []harness.Tool{{Name: "subagent"}}
	b.open(command.Shell("printf '[%s]' {{prompt}}\n", "m")).want("p", "[p][a b][$c]")
	b.open(command.Shell(`printf '[%s]' "$@" {{prompt}}`, "m")).want("p", "[a b][$c][p]")
	if b.sink.Identity().Model != "m" || len(b.sink.Notices()) != 1 {
		t.Errorf("identified %+v, with notices %q", b.sink.Identity(), b.sink.Notices())
	}
}

func TestArgumentsJoinTheLastCommandHoweverTheTemplateEnds(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.req.Args = []string{"a b"}
	for _, template := range []string{
		`printf '[%s]' x # not "$@"`,
		`true && printf '[%s]' {{prompt}} 2>/dev/null;`,
		"printf '[%s]' x <<END\ninput\nEND\n",
		`if true; then printf '[%s]' x "${@}"; fi`,
	} {
		b.open(command.Shell(template, "")).want("x", "[x][a b]")
	}
	for _, template := range []string{"if true; then agent; fi", "A=b", "# nothing"} {
		_, err := command.Shell(template, "").Check(t.Context(), b.req)
		sessiontest.WantFailure(t, err, harness.Binary, `write "$@"`)
	}
}
