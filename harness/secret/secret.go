// Package secret keeps the credentials of an environment out of text, JSON and logs.
//
// A secret is a value of 8 bytes or more whose variable is named like one (key, token, secret,
// password, credential), or the password in a URL. It is found as it is and as JSON spells it.
package secret

import (
	"net/url"
	"slices"
	"strings"
)

const (
	// marker stands in for a secret. It needs no escaping in JSON.
	marker = "[masked]"
	// minLength spares values so short that they would match ordinary text.
	minLength = 8
)

var secretWords = []string{"KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL"}

// A Masker replaces secrets with "[masked]". It is safe for concurrent use. A nil *Masker masks nothing.
type Masker struct {
	needles []needle
}

// A needle is one spelling of one secret.
type needle struct {
	name        string // of the variable
	text        string
	replacement string
}

// New returns a Masker for the secrets among environ's NAME=value pairs. The variables in
// also count as named like secrets.
func New(environ []string, also ...string) *Masker {
	m := new(Masker)
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		value = strings.TrimSpace(value)
		if len(value) >= minLength && (namedLikeSecret(name) || slices.Contains(also, name)) {
			m.add(name, value, marker)
		}
		for _, password := range urlPasswords(value) {
			m.addPassword(name, password)
		}
	}
	return m
}

// Text returns text with every secret masked. Secrets that overlap share one marker.
func (m *Masker) Text(text string) string {
	if m.empty() {
		return text
	}
	masked, _ := m.mask(text, 0, len(text))
	return masked
}

func (m *Masker) empty() bool { return m == nil || len(m.needles) == 0 }

func (m *Masker) add(name, value, replacement string) {
	for _, text := range spellings(value) {
		if n := (needle{name, text, replacement}); !slices.Contains(m.needles, n) {
			m.needles = append(m.needles, n)
		}
	}
}

// addPassword masks a short password only where it stands in a URL.
func (m *Masker) addPassword(name, password string) {
	if len(password) < minLength {
		m.add(name, ":"+password+"@", ":"+marker+"@")
		return
	}
	m.add(name, password, marker)
	if decoded, err := url.PathUnescape(password); err == nil && len(decoded) >= minLength {
		m.add(name, decoded, marker)
	}
}

func namedLikeSecret(name string) bool {
	name = strings.ToUpper(name)
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") { // holds the name of a git setting
		return false
	}
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(name, word) })
}

// urlPasswords returns the password of each scheme://user:password@host in value.
func urlPasswords(value string) (passwords []string) {
	for _, authority := range strings.Split(value, "://")[1:] {
		if end := strings.IndexAny(authority, "/ \t\r\n"); end >= 0 {
			authority = authority[:end]
		}
		userinfo := authority[:max(strings.LastIndexByte(authority, '@'), 0)]
		if _, password, _ := strings.Cut(userinfo, ":"); password != "" {
			passwords = append(passwords, password)
		}
	}
	return passwords
}

// mask returns text[:limit] with the secrets that start there masked. The first hidden bytes lie
// under a marker that was written earlier; overhang says the same of the bytes from limit on.
func (m *Masker) mask(text string, hidden, limit int) (masked string, overhang int) {
	var out strings.Builder
	done := hidden
	next := make([]int, 0, 16) // where each needle occurs next
	for _, n := range m.needles {
		next = append(next, indexFrom(text, n.text, 0))
	}
	for {
		start := slices.Min(next)
		if start >= limit {
			break
		}
		i := slices.Index(next, start)
		n := &m.needles[i]
		if start >= done {
			out.WriteString(text[done:start])
			out.WriteString(n.replacement)
		}
		done = max(done, start+len(n.text))
		next[i] = indexFrom(text, n.text, start+1)
	}
	rest := text[min(done, limit):limit]
	if out.Len() > 0 {
		out.WriteString(rest)
		rest = out.String()
	}
	return rest, max(done-limit, 0)
}

// indexFrom returns the first place of sub at or after from, or len(text) if there is none.
func indexFrom(text, sub string, from int) int {
	if i := strings.Index(text[from:], sub); i >= 0 {
		return from + i
	}
	return len(text)
}
