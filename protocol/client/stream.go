package client

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"example.com/runhost/protocol"
	"example.com/runhost/schemas"
)

// ErrBrokenStream marks a host that broke a rule of the stream. An orchestrator treats it
// as an infrastructure failure.
var ErrBrokenStream = errors.New("broken stream")

// A host shortens tool payloads, but not an agent's text: a 64 MiB line, escaped anew.
const maxLine = 512 << 20

// Some remote shells' loggers write lines that open like "[12:00:00]" to stdout.
var logLine = regexp.MustCompile(`^\[\d\d:\d\d:\d\d[.\]]`)

// Stream reads one Attempt's frames and checks each against the schema and the frames
// before it. Its errors never quote the stream.
type Stream struct {
	lines     *bufio.Scanner
	schema    schemas.Schema
	attemptID string
	last      protocol.Outbound
}

// NewStream reads from r what a host answers to start.
func NewStream(r io.Reader, start protocol.Start) *Stream {
	s := &Stream{lines: bufio.NewScanner(r), schema: schemas.Outbound, attemptID: start.Spec.AttemptID}
	if start.Options != nil {
		s.schema = schemas.ExtendedOutbound
	}
	s.lines.Buffer(nil, maxLine)
	return s
}

// Next returns the next frame, or [io.EOF] when the stream ends after a terminal one.
func (s *Stream) Next() (protocol.Outbound, error) {
	for s.lines.Scan() {
		if logLine.Match(s.lines.Bytes()) {
			continue
		}
		frame, err := s.decode(s.lines.Bytes())
		if err == nil {
			err = s.follows(frame)
		}
		if err != nil {
			return protocol.Outbound{}, fmt.Errorf("%w: frame %d: %w", ErrBrokenStream, s.last.Sequence+1, err)
		}
		s.last = frame
		return frame, nil
	}
	switch err := s.lines.Err(); {
	case err != nil:
		return protocol.Outbound{}, fmt.Errorf("%w: %w", ErrBrokenStream, err)
	case !protocol.IsTerminal(s.last.Payload):
		return protocol.Outbound{}, fmt.Errorf("%w: it ended without a terminal frame", ErrBrokenStream)
	default:
		return protocol.Outbound{}, io.EOF
	}
}

func (s *Stream) decode(line []byte) (protocol.Outbound, error) {
	var tree any
	if err := json.Unmarshal(line, &tree); err != nil {
		// A tool's payload may hold a number beyond float64, which decodes as null.
		if _, overflow := errors.AsType[*json.UnmarshalTypeError](err); !overflow {
			return protocol.Outbound{}, errors.New("not valid JSON")
		}
	}
	if err := s.schema.Validate(tree); err != nil {
		return protocol.Outbound{}, err
	}
	return protocol.ParseOutbound(line)
}

func (s *Stream) follows(frame protocol.Outbound) error {
	_, started := frame.Payload.(protocol.Started)
	_, failed := frame.Payload.(protocol.Failed)
	first := s.last.Payload == nil
	switch {
	case protocol.IsTerminal(s.last.Payload):
		return errors.New("it follows the terminal frame")
	case frame.AttemptID != s.attemptID:
		return errors.New("it belongs to another Attempt")
	case frame.Sequence != s.last.Sequence+1:
		return fmt.Errorf("its sequence is %d", frame.Sequence)
	case first && !started && !failed:
		return errors.New("the first frame must be Started or Failed")
	case started && !first:
		return errors.New("a second Started")
	default:
		return nil
	}
}
