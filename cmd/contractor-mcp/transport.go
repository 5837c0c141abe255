package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"example.com/runhost/harness/proc"
)

// newTransport speaks MCP on two files. The SDK's own transport ends the session at the first line
// that it cannot read, and with it every call in flight; this one answers such a line and goes on.
//
// The SDK and the filter each write a message with one call, and a file's writes do not interleave.
func newTransport(in, out *os.File) mcp.Transport {
	return &mcp.IOTransport{
		Reader:        io.NopCloser(&messageFilter{lines: proc.NewLineReader(in), refusals: out}),
		Writer:        out,
		MaxLineLength: -1, // the filter has a limit of its own
	}
}

// messageFilter is a reader of those lines that are JSON-RPC messages. It answers the others itself.
type messageFilter struct {
	lines    *proc.LineReader
	refusals io.Writer
	unread   []byte // of the latest message
}

func (f *messageFilter) Read(p []byte) (int, error) {
	for len(f.unread) == 0 {
		if err := f.nextLine(); err != nil {
			return 0, err
		}
	}
	n := copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *messageFilter) nextLine() error {
	line, err := f.lines.Next()
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	switch {
	case errors.Is(err, proc.ErrLineTooLong):
		return f.refuse("null", jsonrpc.CodeInvalidRequest, err.Error()+"; put a long task in a file, and give task_file")
	case err != nil || len(line) == 0:
		return err
	case !json.Valid(line):
		return f.refuse("null", jsonrpc.CodeParseError, "the line is not JSON; send each message on one line")
	}
	if _, err := jsonrpc.DecodeMessage(line); err != nil {
		return f.refuse(requestID(line), jsonrpc.CodeInvalidRequest,
			`the line is not a JSON-RPC message; send one object to a line, with "jsonrpc": "2.0" and a method`)
	}
	f.unread = append(bytes.Clone(line), '\n')
	return nil
}

// refuse writes the error by hand, as the SDK would leave out an id that is null.
func (f *messageFilter) refuse(id string, code int, message string) error {
	_, err := fmt.Fprintf(f.refusals, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`+"\n", id, code, message)
	return err
}

// requestID returns, as JSON, the id of a request that is otherwise unreadable, so that its caller stops waiting.
func requestID(line []byte) string {
	if id := gjson.GetBytes(line, "id"); id.Type == gjson.String || id.Type == gjson.Number {
		return id.Raw
	}
	return "null"
}
