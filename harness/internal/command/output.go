package command

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/prose"
	"example.com/runhost/harness/secret"
)

const (
	// showEvery is how long printed lines gather before they become a TextOutput. A quick command
	// makes one event, and a slow one is seen to work.
	showEvery = time.Second
	// maxStderrLine is the most of a line of standard error in which a marker is sought.
	maxStderrLine = 64 << 10
	// maxComplaints bounds the notices about bad markers in one turn.
	maxComplaints = 3
)

// An output takes what a command prints in one turn.
type output struct {
	runner         *runner
	sink           harness.Sink
	mask           *secret.Masker
	stdout, stderr lineWriter

	mu         sync.Mutex      // the two streams and the clock take turns
	text       strings.Builder // standard output without its markers, unmasked
	relay      *prose.Relay
	metered    bool // a marker gave tokens or a cost
	complaints int
}

func newOutput(r *runner, req harness.Request, sink harness.Sink) *output {
	o := &output{runner: r, sink: sink, mask: req.Launcher.Mask, relay: prose.New(req, sink)}
	o.stdout = lineWriter{limit: int(r.maxOutput), handle: o.stdoutLine}
	o.stderr = lineWriter{limit: maxStderrLine, handle: o.stderrLine}
	return o
}

// read takes standard output until it ends or exceeds the bound.
func (o *output) read(stdout io.Reader) error {
	var clock sync.WaitGroup
	done := make(chan struct{})
	clock.Go(func() { o.showUntil(done) })
	defer clock.Wait()
	defer close(done)

	size, _ := io.Copy(&o.stdout, io.LimitReader(stdout, o.runner.maxOutput+1)) // neither side fails
	if size > o.runner.maxOutput {
		o.stdout.partial = nil // a cut line may end in half a secret
		return harness.Errorf(harness.Agent, "%s printed more than %d bytes and was killed; if that is no runaway, raise a row's maxOutputBytes",
			o.runner.name, o.runner.maxOutput)
	}
	return nil
}

func (o *output) showUntil(done <-chan struct{}) {
	for ticks := time.Tick(showEvery); ; {
		select {
		case <-done:
			return
		case <-ticks:
			o.mu.Lock()
			o.relay.Flush()
			o.mu.Unlock()
		}
	}
}

func (o *output) stdoutLine(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.meter(line) {
		return
	}
	text := strings.ToValidUTF8(string(line), "\uFFFD")
	o.text.WriteString(text)
	if o.runner.outputField == "" {
		o.relay.Write(text)
	}
}

func (o *output) stderrLine(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.meter(line)
}

// meter counts a line that is a marker, and reports whether it was one.
func (o *output) meter(line []byte) bool {
	body, ok := cutMarker(line)
	if !ok {
		return false
	}
	usage, err := parseMarker(body)
	switch {
	case err != nil:
		if o.complaints++; o.complaints <= maxComplaints {
			o.sink.Notice(fmt.Sprintf("ignored a %s marker: %v", markerWord, err))
		}
	case usage.Cost > 0 || usage.Tokens.Total() > 0:
		o.metered = true
		o.sink.Usage(usage)
	}
	return true
}

// finish relays the rest and returns the masked answer. The command's tree must be gone.
func (o *output) finish() (string, error) {
	o.stdout.flush()
	o.stderr.flush()
	defer o.relay.End()
	field := o.runner.outputField
	if field == "" {
		return o.mask.Text(o.text.String()), nil
	}
	for value := range valuesAt(o.text.String(), field) {
		if value.Type == gjson.String {
			o.relay.Write(value.Str)
			return o.mask.Text(value.Str), nil
		}
	}
	return "", fmt.Errorf("%s printed no JSON with a string at its outputField, %q", o.runner.name, field)
}

// A lineWriter hands on each line of a stream with its ending. Of a longer line it keeps limit bytes.
type lineWriter struct {
	limit   int
	handle  func(line []byte)
	partial []byte
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		w.partial = append(w.partial, part[:min(len(part), w.limit-len(w.partial))]...)
		if part[len(part)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.handle(w.partial)
		w.partial = w.partial[:0]
	}
}
