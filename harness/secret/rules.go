package secret

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// minLength spares values so short that they would match ordinary text.
const minLength = 8

var (
	secretName = regexp.MustCompile(`KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(^|_)(PAT|PASS)(_|$)|_PWD?$`)
	// These only sound like a secret, or say something about one.
	settingName = regexp.MustCompile(`^GIT_CONFIG_KEY_|_(PATH|FILE|DIR|NAME|PREFIX|TTL|TIMEOUT)$`)
	lookAlike   = regexp.MustCompile(`KEY(BOARD|CLOAK|RING|MAP|WORD)|TOKENIZER|MAX_TOKENS`)

	longWord  = regexp.MustCompile(`[A-Za-z0-9]{12,}`)
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z]{0,10}$`)
	urlQuery  = regexp.MustCompile(`[?&]([\w-]+)=([^&#\s]+)`)
)

func namedLikeSecret(name string) bool {
	name = strings.ToUpper(name)
	return secretName.MatchString(lookAlike.ReplaceAllString(name, "")) && !settingName.MatchString(name)
}

// looksLikeKey spares settings such as "production", whose masking would garble logs and raise false alarms.
func looksLikeKey(value string) bool {
	return slices.ContainsFunc(longWord.FindAllString(value, -1), func(word string) bool {
		return strings.ContainsFunc(word, unicode.IsDigit) && strings.ContainsFunc(word, unicode.IsLetter)
	})
}

// isPlace reports whether value is a path on this machine, or a list of paths. A key may begin with a slash too,
// so the file or the folder that would hold it has to exist.
func isPlace(value string) bool {
	return slices.ContainsFunc(filepath.SplitList(value), func(path string) bool {
		if dir := filepath.Dir(path); dir != filepath.Dir(dir) {
			path = dir
		}
		if !filepath.IsAbs(path) {
			return false
		}
		_, err := os.Stat(path)
		return err == nil
	})
}

// finds collects needles. Its methods decide what is a secret, and label is what [Masker.Find] will call it.
type finds []needle

func (f finds) masker() *Masker {
	var distinct []needle
	seen := map[needle]bool{}
	for _, n := range f {
		if !seen[n] {
			seen[n], distinct = true, append(distinct, n)
		}
	}
	m := new(Masker)
	m.all.Store(&distinct)
	return m
}

// add makes value a secret wherever it stands between before and after.
func (f *finds) add(label, before, value, after string, stock bool) {
	replacements := spellings(before + marker + after)
	for i, text := range spellings(before + value + after) {
		*f = append(*f, needle{label, text, replacements[i], stock})
	}
}

func (f *finds) variable(label, name, value string, isSecret bool) {
	value = strings.TrimSpace(value)
	f.urls(label, value)
	switch {
	case !isSecret || len(value) < minLength || isPlace(value):
	case plainWord.MatchString(value):
		// A word is also part of paths and prose, so it is masked only where it is assigned.
		for _, sign := range []string{`=`, `="`, `='`, `: `, `: "`, `: '`, `":"`, `": "`} {
			f.add(label, name+sign, value, "", containsFold(name, value))
		}
	default:
		f.add(label, "", value, "", false)
		// A diff, an indent or other line endings part the lines of a private key.
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); line != value && looksLikeKey(line) {
				f.add(label, "", line, "", false)
			}
		}
	}
}

// urls adds the credentials of each URL in text: a password, a token in the user's place, and one in the query.
func (f *finds) urls(label, text string) {
	parts := strings.Split(text, "://")
	for i, rest := range parts[1:] {
		authority := rest
		if end := strings.IndexAny(rest, "/ \t\r\n"); end >= 0 {
			authority = rest[:end]
		}
		userinfo := authority[:max(strings.LastIndexByte(authority, '@'), 0)]
		user, password, _ := strings.Cut(userinfo, ":")
		userIsToken := looksLikeKey(user) || password == "" && len(user) >= 20 && !strings.ContainsAny(user, "%@")
		if userIsToken {
			f.encoded(label, user)
		}
		switch {
		case password == "" || userIsToken && password == "x-oauth-basic":
		case len(password) < minLength || plainWord.MatchString(password):
			f.add(label, ":", password, "@", containsFold(parts[i]+" password "+user+" "+rest[len(userinfo):], password))
		default:
			f.encoded(label, password)
		}
		for _, pair := range urlQuery.FindAllStringSubmatch(rest, -1) {
			if namedLikeSecret(pair[1]) && len(pair[2]) >= minLength && !plainWord.MatchString(pair[2]) {
				f.encoded(label, pair[2])
			}
		}
	}
}

// encoded adds a part of a URL, as it is and without its percent signs.
func (f *finds) encoded(label, value string) {
	f.add(label, "", value, "", false)
	if decoded, err := url.PathUnescape(value); err == nil && len(decoded) >= minLength {
		f.add(label, "", decoded, "", false)
	}
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}
