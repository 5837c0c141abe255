package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/oneshot"
)

const (
	exportTimeout  = time.Minute
	maxExportError = 16 << 10
)

type session struct {
	*oneshot.Session
	runner *runner
	req    harness.Request
	sink   harness.Sink
	next   turnFiles
}

func newSession(r *runner, req harness.Request, sink harness.Sink, next turnFiles) *session {
	req.Launcher.Sandbox = req.Launcher.Sandbox.Allowing(next.runDir)
	s := &session{runner: r, req: req, sink: sink, next: next}
	s.Session = oneshot.New(s.play)
	return s
}

func (s *session) play(ctx context.Context, prompt string) (harness.Outcome, error) {
	files, mask := s.next, s.req.Launcher.Mask
	masked := mask.Text(prompt)
	stored := masked
	if s.runner.form.readsPromptFile() && masked != prompt {
		stored = prompt // only for as long as the command needs it
		defer func() { s.checkKept(files.write(promptName, masked)) }()
	}
	stdoutLog, stderrLog, err := files.create(stored, mask, s.runner.maxOutput)
	if err != nil {
		return harness.Outcome{}, harness.Errorf(harness.Agent, "%s: cannot keep the turn's artifacts: %w", s.runner.name, err)
	}
	s.next.number++

	out := newOutput(s.runner, s.req, s.sink)
	command, input := s.runner.form.invoke(oneshot.Renew(s.req), files, prompt)
	command.Stderr = io.MultiWriter(stderrLog, &out.stderr)
	ending, err := s.Run(ctx, oneshot.Job{Launcher: s.req.Launcher, Command: command, Input: input, Read: func(stdout io.Reader) error {
		s.sink.Working()
		return out.read(io.TeeReader(stdout, stdoutLog))
	}})
	if err != nil {
		stdoutLog.cutOff()
	}
	s.checkKept(errors.Join(stdoutLog.Close(), stderrLog.Close()))
	answer, answerErr := out.finish()

	switch {
	case err != nil:
	case !ending.Exit.Success():
		err = ending.Failure(s.runner.name)
	case answerErr != nil:
		err = harness.Errorf(harness.Agent, "%w; see %s", answerErr, files.path(stdoutName))
	case ctx.Err() == nil:
		s.export(ctx, files, prompt)
	}
	s.account(files, out, prompt, ending.Stderr, err == nil)
	return harness.Outcome{Answer: answer}, err
}

// export runs the row's second command. Its failure is recorded, and does not fail the turn.
func (s *session) export(ctx context.Context, files turnFiles, prompt string) {
	command, ok := s.runner.form.export(oneshot.Renew(s.req), files, prompt)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, exportTimeout)
	defer cancel()
	report, err := createLog(files.path(exportErrorName), s.req.Launcher.Mask, maxExportError)
	if err != nil {
		s.checkKept(err)
		return
	}
	command.Stderr = report
	result, err := s.req.Launcher.Run(ctx, command, nil)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("it did not finish within %v", exportTimeout)
	case err == nil && !result.Exit.Success():
		err = errors.New(result.Exit.String())
	case err == nil:
		s.checkKept(errors.Join(report.Close(), files.remove(exportErrorName)))
		return
	}
	s.checkKept(report.closeWith(fmt.Sprintf("\nthe export failed: %v\n", err)))
	s.sink.Notice(fmt.Sprintf("the export failed: %v; see %s", err, files.path(exportErrorName)))
}

func (s *session) checkKept(err error) {
	if err != nil {
		s.sink.Notice(fmt.Sprintf("the turn's artifacts are incomplete: %v", err))
	}
}
