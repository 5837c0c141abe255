package builtin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// FuzzParseExecutors holds any file to three promises: it is refused at one of its lines or gives rows
// that can run, the way that it was saved changes nothing, and its rows survive being written out again.
func FuzzParseExecutors(f *testing.F) {
	for _, seed := range []string{
		everyField, "- &a {id: a, config: {<<: [*a, *a], command: !!str x}}", "- ? id\n  : a\n", "- &a *a",
		"- {id: a, config: &c {command: x, protocol: acp, env: {A: 'b=c'}}}\n" + `- {id: b, config: {<<: *c, args: ["\t\u00e9", '#''']}}`,
		"- {id: a, config: {command: x}}\n- {id: a, config: {command: y}}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, saved []byte) {
		rows, err := ParseExecutors("x.yml", saved)
		text, undecodable := bytes.TrimPrefix(saved, []byte("\uFEFF")), !utf8.Valid(saved) || bytes.IndexByte(saved, 0) >= 0
		if undecodable && err == nil {
			t.Errorf("it is no text, yet it has the rows %+v", rows)
		}
		// A larger file may not fit the limit once it is rewritten, and one with a CR was saved on Windows already.
		if undecodable || len(text) > 4<<10 || bytes.IndexByte(text, '\r') >= 0 {
			return
		}
		again, errAgain := ParseExecutors("x.yml", []byte("\uFEFF"+strings.ReplaceAll(string(text), "\n", "\r\n")))
		if diff := diffRows(rows, again); diff != "" || fmt.Sprint(err) != fmt.Sprint(errAgain) {
			t.Errorf("saved on Windows, it gives %v instead of %v, and the rows (-before +after):\n%s", errAgain, err, diff)
		}
		if err != nil {
			checkRefusal(t, string(text), rows, err)
		}
		for i, row := range rows {
			checkRow(t, row, rows[:i])
		}
	})
}

func diffRows(a, b []Row) string {
	return cmp.Diff(a, b, cmp.AllowUnexported(Row{}), cmpopts.IgnoreFields(Row{}, "Agent"))
}

var refusal = regexp.MustCompile(`^x\.yml(?::(\d+))?: `)

func checkRefusal(t *testing.T, text string, rows []Row, err error) {
	t.Helper()
	place := refusal.FindStringSubmatch(err.Error())
	if place == nil || rows != nil {
		t.Fatalf("got %+v, %v", rows, err)
	}
	if line, _ := strconv.Atoi(place[1]); place[1] != "" && (line < 1 || line > 1+strings.Count(text, "\n")) {
		t.Errorf("the file has no such line: %v", err)
	}
}

func checkRow(t *testing.T, row Row, earlier []Row) {
	t.Helper()
	p := row.program
	words := strings.Join(slices.Concat([]string{p.Command, p.Model}, p.Args, p.Env, p.PassEnv), " ")
	switch {
	case !IsName(row.ID) || slices.ContainsFunc(earlier, func(other Row) bool { return other.ID == row.ID }):
		t.Fatalf("the id %q was accepted", row.ID)
	case row.Agent == nil || strings.TrimSpace(p.Command) == "" || p.Grace < 0 || strings.Contains(words, "\x00"):
		t.Fatalf("%+v cannot run", row)
	}
	rewritten := writeRow(row)
	again, err := ParseExecutors("x.yml", []byte(rewritten))
	if diff := diffRows([]Row{row}, again); err != nil || diff != "" {
		t.Errorf("%s\ngives %v, and (-before +after):\n%s", rewritten, err, diff)
	}
}

// writeRow spells a row's values as JSON, which is YAML too. The protocol acp allows any arguments.
func writeRow(row Row) string {
	quote := func(value any) string {
		text, _ := json.Marshal(value) // text and lists of it cannot fail
		return string(text)
	}
	p := row.program
	var env []string
	for _, pair := range p.Env {
		name, value, _ := strings.Cut(pair, "=")
		env = append(env, quote(name)+": "+quote(value))
	}
	config := fmt.Sprintf("protocol: acp, command: %s, args: %s, passEnv: %s, env: {%s}",
		quote(p.Command), quote(p.Args), quote(p.PassEnv), strings.Join(env, ", "))
	if p.Model != "" {
		config += ", model: " + quote(p.Model)
	}
	if p.Grace > 0 {
		config += fmt.Sprint(", graceMs: ", p.Grace.Milliseconds())
	}
	return fmt.Sprintf("- {id: %s, config: {%s}}", quote(row.ID), config)
}
