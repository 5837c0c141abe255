package command

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	placeholder = "{{prompt}}"
	maxTemplate = 64 << 10

	// The prompt never becomes part of the script. It arrives as an argument and is kept in a variable,
	// which holds inside functions too, and a shell does not parse the value of a variable.
	prologue = "contractor_prompt=$1; shift; "
	inQuotes = "${contractor_prompt}"
	bare     = `"` + inQuotes + `"`
)

// compileTemplate returns a script that takes the prompt as its first argument, or template itself if
// it has no placeholder.
func compileTemplate(template string) (string, error) {
	switch {
	case strings.TrimSpace(template) == "":
		return "", errors.New("the shell command is empty")
	case len(template) > maxTemplate:
		return "", fmt.Errorf("the shell command is longer than %d KiB; move it to a script", maxTemplate>>10)
	case !strings.Contains(template, placeholder):
		return template, nil
	}
	file, err := parseScript(template)
	if err != nil {
		return "", err
	}

	parts := strings.Split(template, placeholder)
	var script strings.Builder
	script.WriteString(prologue + parts[0])
	offset := len(parts[0])
	for _, part := range parts[1:] {
		around := enclosing(file, uint(offset))
		expansion, err := expansionWithin(around, template[:offset])
		if err == nil && isCode(around) {
			err = errors.New(`would be run as code; hand it on as an argument, as in sh -c 'my-agent "$1"' sh ` + placeholder)
		}
		if err != nil {
			return "", fmt.Errorf("in the shell command, %s %w", placeholder, err)
		}
		script.WriteString(expansion + part)
		offset += len(placeholder) + len(part)
	}
	return script.String(), nil
}

func parseScript(script string) (*syntax.File, error) {
	// /bin/sh may be Bash, whose syntax includes that of the others.
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, fmt.Errorf("the shell command is malformed: %w", err)
	}
	return file, nil
}

// passArguments adds "$@" to the last command of a script that has it nowhere.
func passArguments(script string) (string, error) {
	file, err := parseScript(script)
	if err != nil {
		return "", err
	}
	for node := range syntax.Preorder(file) {
		if expansion, ok := node.(*syntax.ParamExp); ok && expansion.Param != nil && expansion.Param.Value == "@" {
			return script, nil
		}
	}
	if n := len(file.Stmts); n > 0 {
		if call := lastCall(file.Stmts[n-1]); call != nil && len(call.Args) > 0 {
			end := call.End().Offset()
			return script[:end] + ` "$@"` + script[end:], nil
		}
	}
	return "", errors.New(`the shell command does not end in a program that could take the arguments; write "$@" where they belong`)
}

// lastCall returns the simple command that ends a statement, or nil.
func lastCall(statement *syntax.Stmt) *syntax.CallExpr {
	if joined, ok := statement.Cmd.(*syntax.BinaryCmd); ok {
		return lastCall(joined.Y)
	}
	call, _ := statement.Cmd.(*syntax.CallExpr)
	return call
}

// enclosing returns the nodes around the text at offset, innermost first.
func enclosing(file *syntax.File, offset uint) (around []syntax.Node) {
	var stack []syntax.Node
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node.(type) {
		case nil:
			stack = stack[:len(stack)-1]
			return true
		case *syntax.Lit, *syntax.SglQuoted: // only leaves tell: a here-document lies outside its command
			if node.Pos().Offset() <= offset && offset < node.End().Offset() {
				around = append(slices.Clone(stack), node)
			}
		}
		stack = append(stack, node)
		return true
	})
	slices.Reverse(around)
	return around
}

// expansionWithin spells the prompt as part of one word, for the quoting that is in force after before.
func expansionWithin(around []syntax.Node, before string) (string, error) {
	if len(around) > 0 {
		if quoted, ok := around[0].(*syntax.SglQuoted); ok && quoted.Dollar {
			return `'` + bare + `$'`, nil
		} else if ok {
			return `'` + bare + `'`, nil
		}
	}
	if backslashes := len(before) - len(strings.TrimRight(before, `\`)); backslashes%2 == 1 || strings.HasSuffix(before, "$") {
		return "", errors.New(`cannot follow \ or $; remove that character`)
	}
	for i, node := range around {
		switch node := node.(type) {
		case *syntax.DblQuoted:
			return inQuotes, nil
		case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ParamExp:
			return bare, nil
		case *syntax.Redirect:
			if node.Hdoc != around[i-1] {
				return bare, nil
			}
			if delimiter := node.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
				return "", errors.New("cannot stand in a here-document with a quoted delimiter; remove the quotes")
			}
			return inQuotes, nil
		}
	}
	return bare, nil
}

// isCode reports whether the innermost of the nodes is text that a shell goes on to evaluate.
func isCode(around []syntax.Node) bool {
	for i, node := range around {
		switch node := node.(type) {
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause:
			return true
		case *syntax.CallExpr:
			if at := slices.IndexFunc(node.Args, func(w *syntax.Word) bool { return w == around[i-1] }); at > 0 && takesScript(node.Args[:at]) {
				return true
			}
		}
	}
	return false
}

// takesScript reports whether the word after the given ones is a script.
func takesScript(words []*syntax.Word) bool {
	if words[0].Lit() == "eval" {
		return true
	}
	flag := words[len(words)-1].Lit()
	if !strings.HasPrefix(flag, "-") || strings.HasPrefix(flag, "--") || !strings.Contains(flag, "c") {
		return false
	}
	return slices.ContainsFunc(words, func(w *syntax.Word) bool {
		return slices.Contains([]string{"sh", "ash", "bash", "dash", "fish", "ksh", "zsh"}, path.Base(w.Lit()))
	})
}
