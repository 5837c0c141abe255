package cursor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/oneshot"
	"example.com/runhost/harness/internal/symptom"
	"example.com/runhost/harness/proc"
	"example.com/runhost/protocol"
)

// lingerGrace is how long the CLI may take to store the chat and exit after its result. It may never do so.
const lingerGrace = 2 * time.Second

type session struct {
	*oneshot.Session
	req      harness.Request
	sink     harness.Sink
	identity harness.Identity
}

func newSession(req harness.Request, sink harness.Sink) *session {
	s := &session{req: req, sink: sink}
	s.identity = harness.Identity{Model: req.Model, ID: req.Resume, Billing: billing(req.Auth == protocol.AuthAPI)}
	s.Session = oneshot.New(s.play)
	return s
}

func (s *session) args() []string {
	// Each workspace is new, and without --trust the CLI waits for a person.
	args := []string{"-p", "--output-format", "stream-json", "--trust"}
	if s.req.Access == harness.Write {
		args = append(args, "--force")
	} else {
		args = append(args, "--mode", "ask") // --trust alone would allow edits
	}
	if s.req.Deltas {
		args = append(args, "--stream-partial-output")
	}
	if s.req.Model != "" {
		args = append(args, "--model", s.req.Model)
	}
	if s.identity.ID != "" {
		args = append(args, "--resume", s.identity.ID)
	}
	return slices.Concat(args, s.req.Args)
}

func (s *session) play(ctx context.Context, prompt string) (harness.Outcome, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	linger := time.AfterFunc(lingerGrace, stop)
	linger.Stop()
	defer linger.Stop()

	t, cli := newTurn(s, len(prompt)), with(locate(oneshot.Renew(s.req)), s.args()...)
	ending, err := s.Run(ctx, oneshot.Job{
		Launcher: s.req.Launcher,
		Command:  proc.Command{Argv: cli.Argv, Dir: s.req.Dir, Env: cli.Env},
		Input:    prompt,
		Read:     func(stdout io.Reader) error { return t.read(stdout, func() { linger.Reset(lingerGrace) }) },
	})
	outcome := harness.Outcome{Answer: t.finish()}
	if err != nil {
		return outcome, err
	}
	return outcome, verdict(t.result, ending)
}

// verdict lets the result decide, ahead of the exit status.
func verdict(r *result, ending oneshot.Ending) error {
	var failure *harness.Error
	switch {
	case r != nil && !r.failed:
		return nil
	case r != nil:
		reason := cmp.Or(r.text, ending.Stderr, "it gave no reason")
		failure = harness.Errorf(symptom.Class(reason, harness.Agent), "Cursor failed: %s", reason)
	case ending.Exit.Success():
		failure = harness.Errorf(harness.Crash, "%w, and gave no result", ending.Failure("Cursor").Err)
	default:
		if failure = ending.Failure("Cursor"); failure.Class == harness.Agent {
			failure.Class = symptom.Class(ending.Stderr, harness.Crash)
		}
	}
	if failure.Class == harness.Auth {
		failure.Err = fmt.Errorf("%w; %s", failure.Err, loginMend)
	}
	return failure
}
