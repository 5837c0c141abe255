//go:build unix

package proc

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/runhost/harness/secret"
)

const patience = 30 * time.Second

func shell(script string) Command {
	return Command{Argv: Shell(script), Env: []string{"PATH=/usr/bin:/bin"}}
}

// start returns a process that is killed with the test, and a reader of its output.
func start(t testing.TB, l Launcher, c Command) (*Process, *bufio.Reader) {
	t.Helper()
	p, err := l.Start(c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Stop(t.Context()) })
	return p, bufio.NewReader(p.Stdout)
}

func run(t testing.TB, l Launcher, c Command, stdin []byte) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	result, err := l.Run(ctx, c, stdin)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func readLine(t testing.TB, r *bufio.Reader) string {
	t.Helper()
	line, err := r.ReadString('\n')
	if err != nil {
		t.Fatalf("read %q, then: %v", line, err)
	}
	return strings.TrimSpace(line)
}

func await(t *testing.T, p *Process) Exit {
	t.Helper()
	if !p.endsWithin(patience, nil) {
		t.Fatal("the tree is still there")
	}
	return p.Exit()
}

func TestExitSaysHowTheCommandEnded(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{
		"true":          "exit status 0",
		"exit 3":        "exit status 3",
		"kill -KILL $$": "signal SIGKILL",
		"kill -TERM 0":  "signal SIGTERM", // its whole group, which must spare the keeper
		"kill -PIPE $$": "signal SIGPIPE",
	} {
		exit := run(t, Launcher{}, shell(script), nil).Exit
		if exit.String() != want || exit.Success() != (script == "true") {
			t.Errorf("%s: got %v (success: %v), want %s", script, exit, exit.Success(), want)
		}
	}
}

func TestCommandGetsExactlyItsArgumentsAndEnvironment(t *testing.T) {
	t.Parallel()
	odd := "a b\n\xff'$(x)"
	for _, tc := range []struct {
		command Command
		want    string
	}{
		{Command{Argv: []string{"/usr/bin/env"}}, ""},
		{Command{Argv: []string{"/usr/bin/env"}, Env: []string{"A=1", "B=" + odd, "A=2"}}, "A=2\nB=" + odd + "\n"},
		{Command{Argv: append(Shell(`printf '[%s]' "$@"`), "sh", "", odd)}, "[][" + odd + "]"},
		{Command{Argv: Shell("pwd"), Dir: "/"}, "/\n"},
		{shell("cat"), ""}, // the null device
	} {
		if got := run(t, Launcher{}, tc.command, nil).Stdout; string(got) != tc.want {
			t.Errorf("%q printed %q, want %q", tc.command.Argv, got, tc.want)
		}
	}
}

func TestStartExplainsWhyACommandCannotRun(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A shell writes these, since a descriptor open in this process could leak into a parallel fork.
	setup := shell(`echo true >plain; echo true >bare; echo '#!/no/such' >orphan; cp bare ls; chmod +x bare orphan ls`)
	setup.Dir = dir
	run(t, Launcher{}, setup, nil)
	path := []string{"PATH=" + dir}

	for name, tc := range map[string]struct {
		command Command
		is      error
		says    string
	}{
		"empty":          {Command{}, nil, "empty"},
		"no PATH":        {Command{Argv: []string{"sh"}}, ErrNotFound, "no PATH"},
		"the host's":     {Command{Argv: []string{"sh"}, Env: path}, ErrNotFound, "in PATH"},
		"the checkout's": {Command{Argv: []string{"ls"}, Dir: dir, Env: []string{"PATH=.:"}}, ErrNotFound, "ls"},
		"not executable": {Command{Argv: []string{"plain"}, Env: path}, fs.ErrPermission, "plain"},
		"no #!":          {Command{Argv: []string{"./bare"}, Dir: dir}, syscall.ENOEXEC, "#!"},
		"no interpreter": {Command{Argv: []string{"orphan"}, Env: path}, ErrNotFound, "interpreter"},
		"no directory":   {Command{Argv: Shell("true"), Dir: filepath.Join(dir, "gone")}, fs.ErrNotExist, "working directory"},
		"a file as Dir":  {Command{Argv: Shell("true"), Dir: filepath.Join(dir, "plain")}, nil, "not a directory"},
		"too long":       {shell(strings.Repeat("x", 3<<20)), syscall.E2BIG, "on stdin"},
		"NUL":            {shell("a\x00b"), nil, "NUL"},
	} {
		_, err := Launcher{}.Start(tc.command)
		if err == nil || tc.is != nil && !errors.Is(err, tc.is) || !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%s: got %v, want %v with %q", name, err, tc.is, tc.says)
		}
	}
}

func TestOutputOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	p, out := start(t, Launcher{Stdout: &log}, shell("head -c 8000 /dev/zero; sleep 600 &"))
	await(t, p)
	p.Stop(t.Context())
	if got, err := io.ReadAll(out); len(got) != 8000 || log.Len() != 8000 || err != nil {
		t.Errorf("read %d bytes (%v) and logged %d, want 8000", len(got), err, log.Len())
	}
}

func TestRunFeedsACommandThatWritesFirst(t *testing.T) {
	t.Parallel()
	input := bytes.Repeat([]byte("prompt\n"), 300_000)
	result := run(t, Launcher{}, shell("head -c 1000000 /dev/zero | tee /dev/stderr; cat"), input)
	if !bytes.Equal(result.Stdout, append(make([]byte, 1_000_000), input...)) || result.Truncated {
		t.Errorf("got %d bytes (truncated: %v)", len(result.Stdout), result.Truncated)
	}
	if exit := run(t, Launcher{}, shell("true"), input).Exit; !exit.Success() {
		t.Errorf("a command that ignores its input ended with %v", exit)
	}
}

func TestRunBoundsOutput(t *testing.T) {
	t.Parallel()
	result := run(t, Launcher{}, shell("head -c 17000000 /dev/zero"), nil)
	if len(result.Stdout) != maxRunStdout || !result.Truncated || !result.Exit.Success() {
		t.Errorf("got %d bytes (truncated: %v) and %v", len(result.Stdout), result.Truncated, result.Exit)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestRunEndsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l := Launcher{Stdout: writerFunc(func([]byte) (int, error) { cancel(); return 0, nil })}
	result, err := l.Run(ctx, shell("echo begun; exec sleep 600"), nil)
	if !errors.Is(err, context.Canceled) || string(result.Stdout) != "begun\n" || result.Exit.Signal != "SIGTERM" {
		t.Errorf("got %+v and %v", result, err)
	}
}

func TestRunCombinedKeepsTheEndInOrder(t *testing.T) {
	t.Parallel()
	tail, exit, err := Launcher{}.RunCombined(t.Context(), shell("yes | head -c 99999; echo a; echo b >&2; echo c; exit 1"))
	if err != nil || exit.Code != 1 || !strings.HasSuffix(tail, "a\nb\nc") || len(tail) > combinedTailSize+len("…") {
		t.Errorf("got %d bytes, %v and %v", len(tail), exit, err)
	}
}

func TestLogsAndTailAreMaskedBeforeTheyAreCut(t *testing.T) {
	t.Parallel()
	const key = "made-up-QQQQQQQQ"
	var stdout, stderr, unmasked bytes.Buffer
	l := Launcher{Mask: secret.New([]string{"API_KEY=" + key}), Stdout: &stdout, Stderr: &stderr}
	// The tail's cut falls inside the key.
	filler := strings.Repeat("x", stderrTailSize-4)
	c := shell("echo " + key + " made; printf " + key + filler + " >&2")
	c.Stderr = &unmasked
	result := run(t, l, c, nil)

	for name, tc := range map[string][2]string{
		"stdout":     {string(result.Stdout), key + " made\n"},
		"stdout log": {stdout.String(), "[masked] made\n"},
		"stderr log": {stderr.String(), "[masked]" + filler},
		"extra copy": {unmasked.String(), key + filler},
		"tail":       {result.Stderr, "…ked]" + filler},
	} {
		if tc[0] != tc[1] {
			t.Errorf("%s opens with %.30q, want %.30q", name, tc[0], tc[1])
		}
	}
}

func TestBrokenLogsDoNotAffectTheCommand(t *testing.T) {
	t.Parallel()
	full := writerFunc(func([]byte) (int, error) { return 0, syscall.ENOSPC })
	c := shell("head -c 300000 /dev/zero | tee /dev/stderr; echo end >&2")
	c.Stderr = full
	result := run(t, Launcher{Stdout: full, Stderr: full}, c, nil)
	if len(result.Stdout) != 300_000 || !strings.HasSuffix(result.Stderr, "end") || !result.Exit.Success() {
		t.Errorf("got %d bytes and %v", len(result.Stdout), result.Exit)
	}
}

func TestStopLetsACommandCleanUp(t *testing.T) {
	t.Parallel()
	// The clean-up outlasts the usual grace, and runs in a child that must get no TERM.
	c := shell(`trap 'sleep 1.2 && exit 7' TERM; echo ready; read -r line`)
	c.Stdin, c.Grace = true, patience
	p, out := start(t, Launcher{}, c)
	readLine(t, out)
	var stops sync.WaitGroup
	for range 4 {
		stops.Go(func() { p.Stop(t.Context()) })
	}
	stops.Wait()
	if exit := p.Exit(); exit.Code != 7 {
		t.Errorf("got %v, want the trap's status", exit)
	}
	if _, err := p.Stdin.Write([]byte("x")); !errors.Is(err, os.ErrClosed) {
		t.Errorf("writing afterwards: %v", err)
	}
}

func TestStopWithAnEndedContextKillsAtOnce(t *testing.T) {
	t.Parallel()
	p, _ := start(t, Launcher{}, Command{Argv: []string{"/bin/sleep", "600"}, Grace: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	p.Stop(ctx)
	if exit := p.Exit(); exit.String() != "signal SIGKILL" {
		t.Errorf("got %v", exit)
	}
}

func FuzzSpecSurvivesThePipe(f *testing.F) {
	f.Add(spec{path: "/bin/sh", argv: []string{"sh", ""}, env: []string{"A=\xff"}, grace: time.Second}.encode())
	f.Add([]byte("99999999999\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := decodeSpec(bufio.NewReader(bytes.NewReader(data)))
		if err != nil {
			return
		}
		again, err := decodeSpec(bufio.NewReader(bytes.NewReader(s.encode())))
		if err != nil || !reflect.DeepEqual(again, s) {
			t.Errorf("%+v came back as %+v (%v)", s, again, err)
		}
	})
}

func BenchmarkRun(b *testing.B) {
	for b.Loop() {
		run(b, Launcher{}, Command{Argv: []string{"/usr/bin/true"}}, nil)
	}
}

func BenchmarkStop(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		p, out := start(b, Launcher{}, shell("echo ready; exec sleep 600"))
		readLine(b, out)
		b.StartTimer()
		p.Stop(b.Context())
	}
}
