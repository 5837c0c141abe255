package gate

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
)

// insideConn is a connection that has come in at the proxy's port.
type insideConn struct{ net.Conn }

func (insideConn) LocalAddr() net.Addr { return &net.TCPAddr{Port: proxyPort} }

// tunnel asks a gate for a connection, while its upstream is a server that speaks as told. It returns the gate's answer.
func tunnel(t *testing.T, scheme string, speak func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer listener.Close()
	running.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			speak(conn)
			conn.Close()
		}
	})
	upstream := &url.URL{Scheme: scheme, Host: listener.Addr().String(), User: url.UserPassword("user", "word")}
	c := Config{Hosts: []string{"api.test"}, Upstream: func(*url.URL) (*url.URL, error) { return upstream, nil }}
	command, inside := net.Pipe()
	defer command.Close()
	_ = command.SetDeadline(time.Now().Add(patience))
	running.Go(func() { c.serve(t.Context(), insideConn{inside}) })
	fmt.Fprint(command, "CONNECT api.test:443 HTTP/1.1\r\nHost: api.test:443\r\n\r\n")
	answer, _ := io.ReadAll(command)
	return string(answer)
}

func TestAnHTTPProxyGetsTheRequestAndThePassword(t *testing.T) {
	t.Parallel()
	echo := tunnel(t, "http", func(conn net.Conn) {
		for lines := bufio.NewScanner(conn); lines.Scan() && lines.Text() != ""; {
			fmt.Fprintln(conn, lines.Text())
		}
	})
	if !strings.HasPrefix(echo, "CONNECT api.test:443 ") || !strings.Contains(echo, "Proxy-Authorization: Basic dXNlcjp3b3Jk") {
		t.Errorf("the proxy got %q", echo)
	}
}

func TestAnHTTPSProxyGetsNothingInTheClear(t *testing.T) {
	t.Parallel()
	const handshake = 0x16
	var first [1]byte
	answer := tunnel(t, "https", func(conn net.Conn) { _, _ = conn.Read(first[:]) })
	if first[0] != handshake || !strings.HasPrefix(answer, "HTTP/1.1 502 ") {
		t.Errorf("the proxy first got %q, and the command %q", first, answer)
	}
}

func TestASOCKSProxyIsAskedForTheHost(t *testing.T) {
	t.Parallel()
	answer := tunnel(t, "socks5", func(conn net.Conn) {
		message := make([]byte, 512)
		_, _ = conn.Read(message)
		fmt.Fprint(conn, "\x05\x00") // it wants no login
		n, _ := conn.Read(message)
		fmt.Fprintf(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00asked for %s", message[min(5, n):max(n-2, min(5, n))])
	})
	if want := "HTTP/1.1 200 OK\r\n\r\nasked for api.test"; answer != want {
		t.Errorf("got %q, want %q", answer, want)
	}
}
