package proc

import (
	"context"
	"io"
	"sync"
)

const (
	maxRunStdout     = 16 << 20
	combinedTailSize = 16 << 10
)

// A Result is what a command that ran to its end left.
type Result struct {
	// Stdout is the first 16 MiB of standard output, unmasked.
	Stdout []byte
	// Truncated reports that there was more.
	Truncated bool
	// Stderr is [Process.StderrTail].
	Stderr string
	Exit   Exit
}

// Run runs a command until its tree is gone. With a nil stdin it reads the null device. A bad exit
// is no error: see [Result.Exit]. If ctx ends first, Run stops the tree and returns the output so
// far with ctx's error.
func (l Launcher) Run(ctx context.Context, c Command, stdin []byte) (Result, error) {
	return l.run(ctx, c, stdin, false)
}

// RunCombined is like [Launcher.Run] without input, but returns only the last 16 KiB of standard
// output and standard error, masked and in the order written. Both are logged as standard error.
func (l Launcher) RunCombined(ctx context.Context, c Command) (tail string, exit Exit, err error) {
	result, err := l.run(ctx, c, nil, true)
	return result.Stderr, result.Exit, err
}

func (l Launcher) run(ctx context.Context, c Command, stdin []byte, combine bool) (Result, error) {
	result := Result{Exit: Exit{Code: -1}}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	c.Stdin = stdin != nil
	p, err := l.start(c, combine)
	if err != nil {
		return result, err
	}

	var pipes sync.WaitGroup
	if c.Stdin {
		pipes.Go(func() {
			_, _ = p.Stdin.Write(stdin) // a command need not read its input
			p.Stdin.Close()
		})
	}
	pipes.Go(func() { // an output's only error is EOF
		result.Stdout, _ = io.ReadAll(io.LimitReader(p.Stdout, maxRunStdout))
		extra, _ := io.Copy(io.Discard, p.Stdout)
		result.Truncated = extra > 0
	})
	select {
	case <-p.Done():
	case <-ctx.Done():
		err = ctx.Err()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), leftoverGrace)
		defer cancel()
		p.Stop(grace)
	}
	pipes.Wait()
	result.Stderr, result.Exit = p.StderrTail(), p.Exit()
	return result, err
}
