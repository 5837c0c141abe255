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

// MarshalJSON writes YYYY-MM-DDTHH:MM:SS.mmmZ.
func (t Time) MarshalJSON() ([]byte, error) {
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
