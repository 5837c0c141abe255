package config

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/option"
)

// No error in this file quotes its input: any part of a line may be a secret.

// variable is one assignment of an env file.
type variable struct {
	name, value string
	line        int
	unclear     error // why value cannot be used
	isCommand   bool  // a shell would take the value for a command
}

// load returns the variables that f asks for, or none if it is optional and missing.
func (f EnvFile) load() ([]variable, error) {
	text, err := readText(f.Path, maxFileSize)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !f.Required:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, option.Usagef("the env file %s does not exist; create it, or correct its path", f.Path)
	case err != nil:
		return nil, err
	}
	variables, err := parseEnv(string(text))
	if err != nil {
		return nil, option.Usagef("%s:%w", f.Path, err)
	}

	variables = slices.DeleteFunc(variables, func(v variable) bool { return len(f.Keys) > 0 && !slices.Contains(f.Keys, v.name) })
	for _, v := range variables {
		if v.unclear != nil {
			return nil, option.Usagef("%s:%d: %w", f.Path, v.line, v.unclear)
		}
	}
	for _, key := range f.Keys {
		if f.Required && !slices.ContainsFunc(variables, func(v variable) bool { return v.name == key }) {
			return nil, option.Usagef("the env file %s does not set %s; add it there, or take it out of keys", f.Path, key)
		}
	}
	return variables, nil
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)

	// statement matches a line, or several if a value in quotes spans them.
	// Joining two files leaves a byte order mark at the start of a line.
	statement = regexp.MustCompile(`^\x{FEFF}?[\pZ\t]*(?:(?:export[\pZ\t]+)?([A-Za-z_][\w.-]*)[\pZ\t]*(?:=|: )` +
		`(?:[\pZ\t]*("(?:(?s:\\.)|[^"\\])*"|'[^']*'|[^\pZ\s"'#].*?)|(#.*?))?(?:[\pZ\t]+#.*)?|#.*)?[\pZ\t]*(?:\n|$)`)

	substitution = regexp.MustCompile(`^"?\$\(.+\)"?$`)
)

// parseEnv reads the text of an env file. Its error starts with a line's number. The dotenv libraries
// do not serve: godotenv drops an unknown $WORD from a password and the backslashes from a Windows path.
func parseEnv(text string) ([]variable, error) {
	var variables []variable
	earlier := make(map[string]variable)
	room := 2 * maxFileSize // references could otherwise double the size with each line
	for line := 1; text != ""; {
		parts := statement.FindStringSubmatch(text)
		if parts == nil {
			return nil, fmt.Errorf("%d: expected NAME=value, with any quotes closed and nothing but a comment after them", line)
		}
		if name := parts[1]; name != "" {
			v := variable{name: name, line: line, isCommand: substitution.MatchString(parts[2])}
			v.value, v.unclear = decodeValue(name, parts[2]+parts[3], earlier, &room)
			variables, earlier[name] = append(variables, v), v
		}
		line += strings.Count(parts[0], "\n")
		text = text[len(parts[0]):]
	}
	return variables, nil
}

// These match what does not stand for itself in a value: an escape, or a reference, whose name is a group.
// Any other backslash stays, as in a Windows path.
const reference = `\$\{([^}$]*)\}|\$([A-Z_][A-Z0-9_]*)\b`

var (
	specialUnquoted = regexp.MustCompile(`\\\$|` + reference)
	specialInQuotes = regexp.MustCompile(`\\[nr"$\\]|` + reference)

	escapes = map[string]string{`\n`: "\n", `\r`: "\r", `\"`: `"`, `\$`: `$`, `\\`: `\`}
)

// decodeValue resolves the quotes, the escapes and the references to the file's earlier variables. A $ that
// cannot be meant as a reference stays; one that may be, but names nothing in the file, is refused.
func decodeValue(name, raw string, earlier map[string]variable, room *int) (string, error) {
	special := specialUnquoted
	switch {
	case strings.HasPrefix(raw, `'`):
		return raw[1 : len(raw)-1], nil
	case strings.HasPrefix(raw, `"`):
		special, raw = specialInQuotes, raw[1:len(raw)-1]
	case strings.IndexAny(raw, "“‘") == 0:
		return "", errors.New(`the value is in typographic quotes; use " or '`)
	}
	var value strings.Builder
	done := 0
	for _, at := range special.FindAllStringSubmatchIndex(raw, -1) {
		value.WriteString(raw[done:at[0]])
		text := raw[at[0]:at[1]]
		done = at[1]
		if escaped, ok := escapes[text]; ok {
			value.WriteString(escaped)
			continue
		}
		braced, target := at[2] >= 0, raw[max(at[2], at[4]):max(at[3], at[5])]
		switch source, known := earlier[target]; {
		case known && source.unclear == nil:
			if *room -= len(source.value); *room < 0 {
				return "", errors.New("the references in this file make its values too long")
			}
			text = source.value
		case known || braced || at[0] == 0 || target == name:
			return "", errors.New("the value refers to a variable that this file has not set; " +
				"write the value out, or put it in single quotes to keep its $")
		}
		value.WriteString(text)
	}
	return value.String() + raw[done:], nil
}
