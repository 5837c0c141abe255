package route

import (
	"strings"

	"example.com/runhost/harness"
)

const timeLayout = "2006-01-02 15:04:05 MST"

// Explain is for a route that is exhausted. It says so, and lists the candidates, with why each is out and how to mend it.
func (r *Route) Explain() string {
	items := make([]string, len(r.slots))
	for i := range r.slots {
		s := &r.slots[i]
		items[i] = "- " + s.status()
		if mend := s.mend(); mend != "" {
			items[i] += ". To mend: " + mend + "."
		}
	}
	return "No agent on the route can work.\n" + strings.Join(items, "\n")
}

func (s *slot) status() string {
	status := "available"
	switch {
	case s.retired != nil:
		status = oneLine(s.retired.reason)
	case s.failure != nil:
		status = oneLine(s.failure.Error())
	}
	if s.outFor(harness.Limit) && s.knownReset {
		status += "; the limit resets at " + s.failure.ResetsAt.In(s.until.Location()).Format(timeLayout)
	}
	return s.name() + ": " + status
}

func (s *slot) mend() string {
	switch {
	case s.retired != nil:
		return s.retired.mend
	case s.reserved:
		return "resume after the reset, let the run wait for it, or lower the reserve"
	case s.failure != nil:
		return mends[s.failure.Class]
	}
	return ""
}

// oneLine keeps an error that quotes an agent's output from breaking the list.
func oneLine(text string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(text), " "), ".")
}
