package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// ParseOutbound decodes one line that a host wrote. It ignores unknown keys; to be strict,
// check the line against the schema first. An unknown kind of payload or event gives
// [ErrUnknownTag]. The result shares no memory with line.
func ParseOutbound(line []byte) (Outbound, error) {
	if !gjson.ValidBytes(line) {
		return Outbound{}, errors.New("the line is not valid JSON")
	}
	var out Outbound
	var tag string
	var payload gjson.Result
	// One pass over the envelope: encoding/json would rescan the event at each level.
	gjson.ParseBytes(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "_tag":
			tag = value.Str
		case "attemptId":
			out.AttemptID = strings.Clone(value.Str)
		case "sequence":
			out.Sequence = value.Int()
		case "sentAt":
			out.SentAt = parseTime(value.Str)
		case "payload":
			payload = value
		}
		return true
	})
	if tag != "OutboundEnvelope" {
		return Outbound{}, errors.New("the line is not an OutboundEnvelope")
	}
	var err error
	if payload.Get("_tag").Str == "SessionEvent" {
		out.Payload, err = parseEvent(payload.Get("event"))
	} else {
		out.Payload, err = payloads.decode([]byte(payload.Raw))
	}
	if err != nil {
		return Outbound{}, fmt.Errorf("payload: %w", err)
	}
	return out, nil
}

// UnmarshalJSON is [ParseOutbound].
func (out *Outbound) UnmarshalJSON(data []byte) (err error) {
	*out, err = ParseOutbound(data)
	return err
}

func parseEvent(fields gjson.Result) (event SessionEvent, err error) {
	if event.Event, err = events.decode([]byte(fields.Raw)); err != nil {
		return event, fmt.Errorf("event: %w", err)
	}
	if session := fields.Get("session"); session.Exists() {
		err = json.Unmarshal([]byte(session.Raw), &event.Session)
	}
	return event, err
}
