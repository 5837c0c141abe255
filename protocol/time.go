package protocol

import (
	"encoding/json"
	"time"
)

// Time is an instant, written in UTC to the millisecond.
type Time struct{ time.Time }

const timeLayout = "2006-01-02T15:04:05.000Z"

// Now returns the present.
func Now() Time { return Time{time.Now()} }

var lastTime = time.Date(9999, time.December, 31, 23, 59, 59, 999_000_000, time.UTC)

// MarshalJSON writes YYYY-MM-DDTHH:MM:SS.mmmZ. A time that this cannot hold becomes the
// nearest that it can, since a provider's wild reset time must not make a frame invalid.
func (t Time) MarshalJSON() ([]byte, error) {
	switch {
	case t.After(lastTime):
		t.Time = lastTime
	case t.Before(time.Time{}):
		t.Time = time.Time{}
	}
	return append(t.UTC().AppendFormat([]byte(`"`), timeLayout), '"'), nil
}

// UnmarshalJSON reads RFC 3339. Version 6 allows whatever JavaScript parses, and nothing
// depends on a sender's clock, so any other string becomes the zero Time.
func (t *Time) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	*t = parseTime(text)
	return nil
}

func parseTime(text string) Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return Time{parsed}
}
