//go:build unix

package link

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func script(text string) CLI {
	return CLI{Argv: proc.Shell(text), Env: []string{"PATH=/usr/bin:/bin"}, Install: "install it", Grace: time.Minute}
}

// A record is what a link reported. It may be read once the link is done.
type record struct {
	harness.Sink
	seen []string
}

func (r *record) Notice(text string)    { r.seen = append(r.seen, text) }
func (r *record) handle(message []byte) { r.seen = append(r.seen, string(message)) }

func start(t testing.TB, text string) (*Link, *record) {
	t.Helper()
	r := new(record)
	l, err := Start(harness.Request{}, r, script(text))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close(t.Context()) })
	return l, r
}

func await(t testing.TB, l *Link) {
	t.Helper()
	select {
	case <-l.Done():
	case <-time.After(time.Minute):
		t.Fatal("the link did not end")
	}
}

func wantError(t *testing.T, err error, class harness.Class, says string) {
	t.Helper()
	if e, ok := errors.AsType[*harness.Error](err); !ok || e.Class != class || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want class %s with %q", err, class, says)
	}
}

func TestNoiseNeverEndsASession(t *testing.T) {
	t.Parallel()
	l, r := start(t, `printf '\357\273\277{"n":1}\r\nbanner\n\n\033[1m\n42\n[info] ready\n{half\n{"s":"\377"}\n'
		head -c 67200000 /dev/zero; printf '\n {"n":2}'`)
	l.Listen(r.handle)
	await(t, l)
	want := []string{`{"n":1}`, "{\"s\":\"\uFFFD\"}", "skipped a line of more than 64 MiB from sh", `{"n":2}`}
	if !slices.Equal(r.seen, want) {
		t.Errorf("got %q, want %q", r.seen, want)
	}
}

func TestStderrIsDrainedAndNeverTakenForMessages(t *testing.T) {
	t.Parallel()
	l, r := start(t, `echo '{"type":"error"}' >&2; head -c 1048576 /dev/zero >&2; echo '{"type":"ready"}'`)
	l.Listen(r.handle)
	await(t, l)
	if want := []string{`{"type":"ready"}`}; !slices.Equal(r.seen, want) || len(l.Err().Error()) > 64<<10 {
		t.Errorf("got %q and an error of %d bytes, want %q and a short one", r.seen, len(l.Err().Error()), want)
	}
}

func TestDeathIsReportedAfterAllOutput(t *testing.T) {
	t.Parallel()
	l, _ := start(t, `yes '{}' | head -n 50000; printf '{"half'; echo out of memory >&2; kill -KILL $$`)
	alive := 0
	l.Listen(func([]byte) {
		if l.Err() == nil {
			alive++
		}
	})
	await(t, l)
	if alive != 50000 {
		t.Errorf("%d messages came before the error, want 50000", alive)
	}
	wantError(t, l.Err(), harness.Crash, "signal SIGKILL: out of memory")
	wantError(t, l.Send(t.Context(), 1), harness.Crash, "out of memory")
}

func TestEndingsAreClassified(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]struct {
		class harness.Class
		says  string
	}{
		"no-such-runtime":                    {harness.Binary, "; install it"},
		"echo {}; exit 127":                  {harness.Crash, "exit status 127"},
		"true":                               {harness.Crash, "exit status 0"},
		"exec sleep 600 >/dev/null":          {harness.Crash, "SIGTERM"},
		"exec 0<&-; echo {}; exec sleep 600": {harness.Crash, "SIGTERM"},
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			l, _ := start(t, text)
			l.Listen(func([]byte) { _ = l.Send(t.Context(), 1) })
			await(t, l)
			wantError(t, l.Err(), want.class, want.says)
		})
	}
	_, err := Start(harness.Request{}, Discard, CLI{Argv: []string{"absent"}, Install: "install it"})
	wantError(t, err, harness.Binary, "; install it")
}

func TestConcurrentSendsArriveWholeEvenIfCloseFollowsAtOnce(t *testing.T) {
	t.Parallel()
	l, r := start(t, "trap '' TERM; cat") // on a busy machine it may need longer than exitWait
	l.Listen(r.handle)
	want := make([]string, 8)
	var senders sync.WaitGroup
	for i := range want {
		text := fmt.Sprint(i, strings.Repeat("<", 20_000))
		want[i] = `{"text":"` + text + `"}`
		senders.Go(func() {
			if err := l.Send(t.Context(), map[string]string{"text": text}); err != nil {
				t.Error(err)
			}
		})
	}
	senders.Wait()
	l.Close(t.Context())
	if slices.Sort(r.seen); !slices.Equal(r.seen, want) {
		t.Errorf("got %.20q", r.seen)
	}
	if err := l.Send(t.Context(), 1); !errors.Is(err, ErrClosed) {
		t.Errorf("sending afterwards: %v", err)
	}
}

func TestHandlerCanSendWhileBothPipesAreFull(t *testing.T) {
	t.Parallel()
	// It reads nothing until it has written far more than a pipe holds.
	l, _ := start(t, `yes '{"padding":"0123456789"}' | head -n 20000; head -n 20000 >/dev/null; exit 9`)
	l.Listen(func([]byte) {
		if err := l.Send(t.Context(), "a reply of some length"); err != nil {
			t.Error(err)
		}
	})
	await(t, l)
	wantError(t, l.Err(), harness.Crash, "exit status 9")
}

func TestDeafCLIBlocksNeitherSendNorClose(t *testing.T) {
	t.Parallel()
	l, _ := start(t, "trap '' TERM; sleep 600")
	if err := l.Send(t.Context(), strings.Repeat("x", 1<<20)); err != nil {
		t.Fatal(err)
	}
	if err := l.outbox.put(make([]byte, maxBacklog)); err != nil {
		t.Fatal(err)
	}
	wantError(t, l.Send(t.Context(), 1), harness.Crash, "stopped reading")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	var closers sync.WaitGroup
	for range 3 {
		closers.Go(func() { l.Close(ctx) })
	}
	closers.Wait()
	if !errors.Is(l.Err(), ErrClosed) {
		t.Errorf("got %v", l.Err())
	}
}

func TestCallsGetTheirOwnAnswersOrTheCauseOfDeath(t *testing.T) {
	t.Parallel()
	l, _ := start(t, `read -r a; read -r b; read -r c; echo '{"id":"x"}'; echo "$b"; echo "$b"; echo "$a"; echo bye >&2; exit 3`)
	var calls Calls[string, string]
	l.Listen(func(m []byte) { calls.Resolve(Text(m, "id"), string(Field(m, "id"))) })
	pending := make(map[string]*Pending[string])
	for _, id := range []string{"a", "b"} {
		var err error
		if pending[id], err = calls.Begin(t.Context(), l, id, map[string]string{"id": id}); err != nil {
			t.Fatal(err)
		}
	}
	_, err := calls.Call(t.Context(), l, "c", "c", "unanswered")
	wantError(t, err, harness.Crash, "exit status 3: bye")
	for id, p := range pending {
		if got, err := p.Wait(t.Context()); got != `"`+id+`"` || err != nil {
			t.Errorf("%s got %s and %v", id, got, err)
		}
	}
}

func TestCallEndsAtItsDeadlineOrAfterAMinute(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		silent := &Link{cli: script(""), outbox: newOutbox()}
		var calls Calls[int, int]
		began := time.Now()
		_, err := calls.Call(t.Context(), silent, "hello", 1, 1)
		if time.Since(began) != time.Minute || err == nil || err.Error() != "sh did not answer hello within 1m0s" {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if _, err := calls.Call(ctx, silent, "hello", 2, 2); !errors.Is(err, context.DeadlineExceeded) || len(calls.pending) > 0 {
			t.Errorf("got %v, with %d calls pending", err, len(calls.pending))
		}
	})
}

func TestVersionIsReadAndJudged(t *testing.T) {
	t.Parallel()
	version := func(cli CLI) (string, error) { return Version(t.Context(), harness.Request{}, cli, "0.144.0") }
	if got, err := version(script("echo warning: node 1.2 >&2; echo x-cli 0.177.3-beta")); got != "0.177.3" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
	for _, tc := range []struct {
		cli   CLI
		class harness.Class
		says  string
	}{
		{script("echo v0.99.9"), harness.Version, "is 0.99.9, but 0.144.0 or later is needed; install it"},
		{script("echo nightly"), harness.Version, "unknown version"},
		{script("echo broken >&2; exit 1"), harness.Binary, "exit status 1: broken"},
		{script("exit 127"), harness.Binary, "install it"},
		{CLI{Argv: []string{"absent"}}, harness.Binary, "absent"},
	} {
		_, err := version(tc.cli)
		wantError(t, err, tc.class, tc.says)
	}
}

func TestProbeLeavesTimeoutsAndBadExitsUnclassified(t *testing.T) {
	t.Parallel()
	if result, err := Probe(t.Context(), harness.Request{}, script("exit 1")); result.Exit.Code != 1 || err != nil {
		t.Errorf("got %v and %v", result.Exit, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := Probe(ctx, harness.Request{}, script("sleep 600"))
	if _, classified := errors.AsType[*harness.Error](err); classified || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkRelay(b *testing.B) {
	const event = `{"type":"message_update","event":{"type":"text_delta","index":0,"delta":"some more words"},"session":"0f8fad5b-d9cb-469f-a165-70867728950e"}`
	l, _ := start(b, fmt.Sprintf("yes '%s' | head -n %d", event, b.N))
	l.Listen(func(m []byte) { Text(m, "type") })
	await(b, l)
}
