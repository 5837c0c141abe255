// Package symptom classifies the failures of agents that report them only in words or by an HTTP status.
package symptom

import (
	"net/http"
	"regexp"
	"sync"

	"example.com/runhost/harness"
)

type rule struct {
	class harness.Class
	words *regexp.Regexp
}

// The first rule that matches decides. Models come first, since a refusal may list any names, and
// limits come before logins, since their messages often suggest an API key.
var rules = sync.OnceValue(func() []rule {
	anyOf := func(words string) *regexp.Regexp { return regexp.MustCompile(`(?i)\b(` + words + `)`) }
	const status = `(http|status|code|error)\W{1,3}`
	return []rule{
		{harness.Model, anyOf(`cannot use this model|(unknown|invalid|unsupported) model|model.?not.?found|model (\S+ )?(was not found|not found|does not exist)`)},
		{harness.Limit, anyOf(`(usage|rate|spend|spending).?limit|too many requests|quota|resource.exhausted|credit balance|(insufficient|out of) (credit|balance)|` + status + `(402|429)\b`)},
		{harness.Auth, anyOf(`authentication|unauthenticated|unauthorized|not (logged|signed) in|api.?key|credential|` + status + `401\b`)},
		{harness.Server, anyOf(`overloaded|internal server error|service unavailable|bad gateway|gateway time|cannot connect|unable to connect|connection (refused|reset|error|failed)|econn|enotfound|etimedout|` + status + `5\d\d\b`)},
	}
})

// Class returns the class that a CLI's own error message suggests, or else otherwise. The message
// must not be text from the model or from a tool.
func Class(message string, otherwise harness.Class) harness.Class {
	for _, r := range rules() {
		if r.words.MatchString(message) {
			return r.class
		}
	}
	return otherwise
}

// OfStatus returns the class that a provider's HTTP status suggests, or else otherwise.
func OfStatus(status int, otherwise harness.Class) harness.Class {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return harness.Auth
	case status == http.StatusPaymentRequired, status == http.StatusTooManyRequests:
		return harness.Limit
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError:
		return harness.Server
	}
	return otherwise
}
