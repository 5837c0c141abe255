//go:build unix

package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"example.com/runhost/harness"
	"example.com/runhost/harness/internal/link"
	"example.com/runhost/harness/proc"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

// peer starts a CLI that plays a conversation: it says the lines after "<" and insists on those
// after ">". The returned function waits for its end and checks that it was content.
func peer(t testing.TB, dialect Dialect, conversation string) (*Conn, func()) {
	t.Helper()
	var script strings.Builder
	for line := range strings.Lines(strings.TrimSpace(conversation)) {
		direction, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if direction == "<" {
			fmt.Fprintf(&script, "echo '%s'\n", text)
		} else {
			fmt.Fprintf(&script, `read -r got; [ "$got" = '%s' ] || { echo "got $got" >&2; exit 1; }`+"\n", text)
		}
	}
	l, err := link.Start(harness.Request{}, link.Discard, link.CLI{Argv: proc.Shell(script.String())})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close(t.Context()) })
	return New(l, dialect), func() {
		t.Helper()
		if <-l.Done(); !strings.Contains(l.Err().Error(), "exit status 0") {
			t.Error(l.Err())
		}
	}
}

func TestCallReturnsAfterTheNotificationsBeforeItsAnswer(t *testing.T) {
	t.Parallel()
	conn, content := peer(t, Standard, `
		> {"jsonrpc":"2.0","method":"hello"}
		> {"jsonrpc":"2.0","id":1,"method":"add","params":[1,2]}
		< {"jsonrpc":"2.0","method":"a","params":{"id":1}}
		< {"jsonrpc":"2.0","id":null,"method":"b"}
		< {"jsonrpc":"2.0","id":99,"result":0}
		< {"jsonrpc":"2.0","id":1,"result":3,"error":null}`)
	var seen []string
	conn.Listen(Handlers{Notification: func(method string, params json.RawMessage) { seen = append(seen, method+string(params)) }})
	var sum int
	err := errors.Join(conn.Notify(t.Context(), "hello", nil), conn.Call(t.Context(), "add", []int{1, 2}, &sum))
	if err != nil || sum != 3 || !slices.Equal(seen, []string{`a{"id":1}`, "b"}) {
		t.Errorf("got %d and %v, after %q", sum, err, seen)
	}
	content()
}

func TestFailuresAreTyped(t *testing.T) {
	t.Parallel()
	conn, content := peer(t, Bare, `
		> {"id":1,"method":"m"}
		< {"id":1,"error":{"code":-32600,"message":"no turn","data":{"why":1}}}
		> {"id":2,"method":"m"}
		< {"id":"2","error":"plain"}
		> {"id":3,"method":"m"}
		< {"id":3,"result":"not a number"}
		> {"id":4,"method":"m"}`)
	conn.Listen(Handlers{})
	call := func() error { return conn.Call(t.Context(), "m", nil, new(int)) }
	if e, ok := errors.AsType[*Error](call()); !ok || e.Code != -32600 || e.Message != "no turn" || string(e.Data) != `{"why":1}` {
		t.Errorf("a refusal gave %v", e)
	}
	if e, ok := errors.AsType[*Error](call()); !ok || e.Message != `"plain"` {
		t.Errorf("an odd refusal gave %v", e)
	}
	if err := call(); err == nil || !strings.Contains(err.Error(), "m: unexpected answer") {
		t.Errorf("an odd result gave %v", err)
	}
	if e, ok := errors.AsType[*harness.Error](call()); !ok || e.Class != harness.Crash {
		t.Errorf("an exit gave %v", e)
	}
	content()
}

func TestRequestsShareOurIDsAndAreAnsweredOnceAtAnyTime(t *testing.T) {
	t.Parallel()
	conn, content := peer(t, Bare, `
		> {"id":1,"method":"turn"}
		< {"id":1,"method":"tool","params":{"n":1}}
		< {"id":0,"method":"novel"}
		> {"id":0,"error":{"code":-32601,"message":"method not found: novel"}}
		< {"id":"s","method":"tool"}
		> {"id":"s","result":null}
		> {"id":1,"result":{"n":1}}
		< {"id":1,"result":"done"}`)
	requests := make(chan *Request, 2)
	conn.Listen(Handlers{Request: func(r *Request) bool {
		if r.Method == "tool" {
			requests <- r
		}
		return r.Method == "tool"
	}})
	turn, err := conn.Begin(t.Context(), "turn", nil)
	if err != nil {
		t.Fatal(err)
	}
	first, second := <-requests, <-requests
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := turn.Wait(cancelled, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("the turn ended early: %v", err)
	}
	second.Reply(nil)
	second.Fail(codeInternal, "too late")
	first.Reply(first.Params)
	var result string
	if err := turn.Wait(t.Context(), &result); result != "done" || err != nil {
		t.Errorf("got %q and %v", result, err)
	}
	content()
}

func FuzzAnswerIsAResultOrAnError(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{"error":1}}`))
	f.Add([]byte(`{"id":1,"error":{"code":"x"}}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if !json.Valid(line) {
			return
		}
		if a := answerIn(line); a.result != nil && (a.err != nil || !json.Valid(a.result)) {
			t.Errorf("%s gave %s and %v", line, a.result, a.err)
		}
	})
}
