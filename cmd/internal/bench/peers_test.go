//go:build linux

package bench

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"example.com/runhost/harness/harnesstest"
)

// The messages of the Agent Client Protocol, for contenders that leave it to their caller.
const (
	initialize    = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1,"clientCapabilities":{}}}`
	newSession    = `{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":"/","mcpServers":[]}}`
	promptSession = `{"jsonrpc":"2.0","id":3,"method":"session/prompt","params":{"sessionId":"s1","prompt":[{"type":"text","text":%q}]}}`
	cancelSession = `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":"s1"}}`

	chunkMark = `"agent_message_chunk"`
	stopMark  = `"stopReason"`
)

// bare is the floor: the agent, with nothing between it and the reader.
func (s *site) bare(prompt string) *trial {
	stdin, t := s.spawn(s.command(s.agent))
	_, err := fmt.Fprintf(stdin, initialize+"\n"+newSession+"\n"+promptSession+"\n", prompt)
	must(s.b, err)
	t.textMark, t.lastMark = chunkMark, stopMark
	return t
}

func (s *site) node() string { return harnesstest.Program(s.b, "node") }

func (s *site) acpxCommand(args ...string) *exec.Cmd {
	common := []string{filepath.Join(*peersDir, ".bin", "acpx"), "--agent", s.agent, "--format", "json"}
	return s.command(s.node(), append(common, args...)...)
}

// acpx keeps no journal.
func (s *site) acpx(prompt string) *trial { return s.spawnAcpx("exec", prompt) }

func (s *site) spawnAcpx(args ...string) *trial {
	cmd := s.acpxCommand(args...)
	_, t := s.spawn(cmd)
	t.textMark, t.lastMark = chunkMark, stopMark
	t.cancel = func() { must(s.b, cmd.Process.Signal(os.Interrupt)) }
	return t
}

func sandboxProgram() string {
	platform := "cli-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	return filepath.Join(*peersDir, "@sandbox-agent", platform, "bin", "sandbox-agent")
}

// sandbox starts sandbox-agent's server, with the fake in the place of its Pi.
func (s *site) sandbox(prompt string) *trial {
	launcher := s.WriteFile(".local/share/sandbox-agent/bin/agent_processes/pi-acp", "#!/bin/sh\n"+agentScript(s.b, s.Home))
	must(s.b, os.Chmod(launcher, 0o700))
	address := s.freeAddress()
	cmd := s.command(sandboxProgram(), "server", "--no-telemetry", "--no-token", "-H", "127.0.0.1", "-p", strconv.Itoa(address.Port))
	cmd.Env = append(cmd.Env, "SANDBOX_AGENT_REQUIRE_PREINSTALL=1")
	t := &trial{b: s.b, began: time.Now(), cmd: cmd, textMark: chunkMark, lastMark: stopMark}
	must(s.b, cmd.Start())
	s.awaitListener(address)

	api := &sandboxAPI{ctx: s.b.Context(), url: "http://" + address.String() + "/v1/acp/a"}
	s.b.Cleanup(api.pending.Wait)
	must(s.b, api.send(http.MethodPost, "?agent=pi", initialize))
	events, err := api.open(http.MethodGet, "", "")
	must(s.b, err)
	s.b.Cleanup(func() { events.Close() })
	must(s.b, api.send(http.MethodPost, "", newSession))
	// These requests last as long as the turn, and fail when the trial ends first.
	api.pending.Go(func() { _ = api.send(http.MethodPost, "", fmt.Sprintf(promptSession, prompt)) })
	t.cancel = func() {
		api.pending.Go(func() {
			_ = api.send(http.MethodPost, "", cancelSession)
			_ = api.send(http.MethodDelete, "", "")
		})
	}
	t.read(events)
	return t
}

func (s *site) freeAddress() *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(s.b, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr)
}

func (s *site) awaitListener(address *net.TCPAddr) {
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		conn, err := net.DialTCP("tcp", nil, address)
		if err == nil {
			conn.Close()
			return
		}
		if time.Since(began) > time.Minute {
			s.b.Fatalf("sandbox-agent does not listen: %v", err)
		}
	}
}

// sandboxAPI is one conversation with sandbox-agent's server.
type sandboxAPI struct {
	ctx     context.Context
	url     string
	pending sync.WaitGroup
}

func (a *sandboxAPI) open(method, query, body string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(a.ctx, method, a.url+query, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		response.Body.Close()
		return nil, fmt.Errorf("%s %s: %s", method, request.URL, response.Status)
	}
	return response.Body, nil
}

func (a *sandboxAPI) send(method, query, body string) error {
	answer, err := a.open(method, query, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	_, err = io.Copy(io.Discard, answer)
	return err
}
