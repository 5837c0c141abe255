package secret

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	// assignment also matches in a comment, where people keep the key that they are not using just now.
	assignment = regexp.MustCompile(`(?m)^[\x{FEFF}\pZ\t#]*(?:export[\pZ\t]+)?([A-Za-z_][\w.-]*)[\pZ\t]*(?:=|: )[\pZ\t]*` +
		`(?:"((?:\\.|[^"\\])*)"|'([^']*)'|` + "`([^`]*)`" + `|“(.*)”|(.*?)(?:[\pZ\t]+#.*)?[\pZ\t]*$)`)
	reference = regexp.MustCompile(`^\$(\{.*\}|\(.*\)|[A-Z_][A-Z0-9_]*)$`)
	template  = regexp.MustCompile(`[._-](example|sample|template|dist)\b`)

	lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	escapes     = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`, `\$`, `$`, `\\`, `\`)
)

// FromEnvFile returns a Masker for the secrets in a .env file, which is called name. The file was written for
// some other program, so a line that makes no sense is passed over. In a template, only a value that looks like a key counts.
func FromEnvFile(name string, content []byte) *Masker {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content); err == nil {
		content = decoded
	}
	var found finds
	isTemplate := template.MatchString(name[strings.LastIndexByte(name, '/')+1:])
	for _, parts := range assignment.FindAllStringSubmatch(lineEndings.Replace(string(content)), -1) {
		key, written := parts[1], strings.Join(parts[2:], "")
		if reference.MatchString(written) || isTemplate && !looksLikeKey(written) {
			continue
		}
		for _, value := range []string{written, escapes.Replace(written)} { // as cat shows it, and as a program reads it
			found.variable(key+" in "+name, key, value, namedLikeSecret(key) || looksLikeKey(value))
		}
	}
	return found.masker()
}

// FromGitSetting returns a Masker for the credentials in one of git's settings: in a URL, which may be
// part of the key, or in a header.
func FromGitSetting(key, value string) *Masker {
	var found finds
	label := key
	if strings.Contains(key, "://") {
		label = key[:strings.IndexByte(key, '.')+1] + "*" + key[strings.LastIndexByte(key, '.'):]
	}
	found.urls(label, key+" "+value)
	if words := strings.Fields(value); strings.HasSuffix(key, ".extraheader") && len(words) > 1 {
		found.variable(label, words[0], words[len(words)-1], containsFold(words[0], "authorization") || namedLikeSecret(words[0]))
	}
	return found.masker()
}
