//go:build unix

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/harness/proc"
)

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

// exchanges pairs a client's lines with the id and the error code of their answer.
var exchanges = []struct{ send, want string }{
	{"hello", "null -32700"},
	{`{"jsonrpc":"2.0","id":1,`, "null -32700"},
	{ping + ping, "null -32700"},
	{"\xff\x00", "null -32700"},
	{"42", "null -32600"},
	{"null", "null -32600"},
	{"[" + ping + "]", "null -32600"},
	{`{"id":"a","method":"ping"}`, `"a" -32600`},
	{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null -32600"},
	{"\n \n\ufeff" + ping + " \r", "1 0"},
	{`{"jsonrpc":"2.0","id":2,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`, "2 0"},
	{"hello again", "null -32700"},
	{`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"contractor_list"}}`, "3 0"},
}

func TestABadLineIsAnsweredAndTheServerGoesOn(t *testing.T) {
	d := newDesk(t)
	server := exec.CommandContext(harnesstest.Context(t), d.server)
	server.Dir, server.Env, server.Stderr = d.repo, d.Env(), t.Output()
	in, inErr := server.StdinPipe()
	out, outErr := server.StdoutPipe()
	if err := cmp.Or(inErr, outErr, server.Start()); err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(out)
	for _, exchange := range exchanges {
		fmt.Fprintln(in, exchange.send)
		answer, err := answers.ReadString('\n')
		if got := fmt.Sprint(gjson.Get(answer, "id").Raw, " ", gjson.Get(answer, "error.code").Int()); got != exchange.want {
			t.Errorf("%q was answered with %q (%v), want %s", exchange.send, answer, err, exchange.want)
			break
		}
	}
	if err := cmp.Or(in.Close(), server.Wait()); err != nil {
		t.Errorf("the server's end: %v", err)
	}
}

func filter(t *testing.T, in io.Reader) (passed, refusals []byte) {
	var out bytes.Buffer
	passed, err := io.ReadAll(&messageFilter{lines: proc.NewLineReader(in), refusals: &out})
	if err != nil {
		t.Fatal(err)
	}
	return passed, out.Bytes()
}

func TestALineOverTheLimitIsRefusedAlone(t *testing.T) {
	t.Parallel()
	passed, refusals := filter(t, io.MultiReader(bytes.NewReader(make([]byte, proc.MaxLine+1)), strings.NewReader("\n"+ping)))
	if string(passed) != ping+"\n" || !bytes.Contains(refusals, []byte("task_file")) {
		t.Errorf("passed %.100q, and answered %q", passed, refusals)
	}
}

func FuzzOnlyMessagesReachTheServer(f *testing.F) {
	for _, exchange := range exchanges {
		f.Add([]byte(exchange.send))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		passed, refusals := filter(t, bytes.NewReader(data))
		for line := range bytes.Lines(passed) {
			if _, err := jsonrpc.DecodeMessage(line); err != nil || !json.Valid(line) {
				t.Errorf("%q passed: %v", line, err)
			}
		}
		for line := range bytes.Lines(refusals) {
			if !json.Valid(line) {
				t.Errorf("a refusal is not JSON: %q", line)
			}
		}
	})
}
