// Package gate is the only way out of a sandbox that has no network: a proxy that reaches the hosts on its list.
package gate

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/proxy"
)

// proxyPort is where a command finds the proxy on its own loopback. It lies below the ports that the kernel hands out.
const proxyPort = 31280

const (
	maxHead        = 64 << 10
	maxConnections = 1024
	patience       = 30 * time.Second // for a request's head, and for a connection outwards
)

// Config describes a gate.
type Config struct {
	// Hosts are those that it reaches: a name, "*.name" for all below that, or an address, each with an
	// optional port. One on the machine's loopback needs its port, and appears at the same port inside.
	Hosts []string
	// Upstream returns the machine's own proxy for a request, if it has one.
	Upstream func(*url.URL) (*url.URL, error)
	// Refused is told the host of each connection that is refused. It may be nil, and is called from any goroutine.
	Refused func(host string)
}

// Env returns the variables that lead programs to the proxy.
func Env() (env []string) {
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"} {
		value := fmt.Sprint("=http://127.0.0.1:", proxyPort)
		env = append(env, name+value, strings.ToLower(name)+value)
	}
	return append(env, "NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1", "NODE_USE_ENV_PROXY=1")
}

// Ports returns those on which the gate listens inside a sandbox.
func (c Config) Ports() []int {
	ports := []int{proxyPort}
	for _, entry := range c.Hosts {
		host, port := split(entry)
		if number, err := strconv.Atoi(port); err == nil && isLoopback(host) && !slices.Contains(ports, number) {
			ports = append(ports, number)
		}
	}
	return ports
}

func split(entry string) (host, port string) {
	host, port, err := net.SplitHostPort(entry)
	if err != nil {
		host = entry
	}
	return strings.TrimSuffix(strings.ToLower(host), "."), port
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (c Config) allows(address string) bool {
	host, port := split(address)
	return slices.ContainsFunc(c.Hosts, func(entry string) bool {
		name, only := split(entry)
		return (only == "" || only == port) && matches(name, host)
	})
}

// matches lets a star stand only for whole labels, so that *example.com does not take in badexample.com.
func matches(name, host string) bool {
	domain, wild := strings.CutPrefix(name, "*")
	return host == domain || wild && (domain == "" || strings.HasSuffix(host, "."+strings.TrimPrefix(domain, ".")))
}

// serve answers one connection from inside, until either side or ctx ends it.
func (c Config) serve(ctx context.Context, inside net.Conn) {
	defer inside.Close()
	defer context.AfterFunc(ctx, func() { inside.Close() })()
	outside, pending, err := c.connect(ctx, inside)
	if err != nil {
		return
	}
	defer outside.Close()
	defer context.AfterFunc(ctx, func() { outside.Close() })()
	var sending sync.WaitGroup
	sending.Go(func() {
		if pending == nil {
			return
		}
		_, _ = io.Copy(outside, pending) // either end sees a broken connection for itself
		if half, ok := outside.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	})
	_, _ = io.Copy(inside, outside)
	inside.Close()
	sending.Wait()
}

// connect opens the connection that the one from inside asks for, and returns it with what is still to be sent there, if anything.
func (c Config) connect(ctx context.Context, inside net.Conn) (outside net.Conn, pending io.Reader, err error) {
	if _, port := split(inside.LocalAddr().String()); port != strconv.Itoa(proxyPort) {
		outside, err = (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", net.JoinHostPort("localhost", port))
		return outside, inside, err
	}
	head := &io.LimitedReader{R: inside, N: maxHead}
	reader := bufio.NewReader(head)
	_ = inside.SetReadDeadline(time.Now().Add(patience))
	request, err := http.ReadRequest(reader)
	if err != nil {
		return nil, nil, err
	}
	head.N = 1<<63 - 1
	_ = inside.SetReadDeadline(time.Time{})

	target := &url.URL{Scheme: cmp.Or(request.URL.Scheme, "https"), Host: net.JoinHostPort(request.URL.Hostname(), cmp.Or(request.URL.Port(), "80"))}
	if !c.allows(target.Host) {
		if c.Refused != nil {
			c.Refused(request.URL.Hostname())
		}
		return nil, nil, answer(inside, http.StatusForbidden, fmt.Errorf("the sandbox does not allow the host %s", request.URL.Hostname()))
	}
	outside, upstream, err := c.dial(ctx, target)
	if err != nil {
		return nil, nil, answer(inside, http.StatusBadGateway, err)
	}
	if err := forward(request, upstream, inside, outside); err != nil {
		outside.Close()
		return nil, nil, err
	}
	if request.Method != http.MethodConnect { // a further request could be for another host
		return outside, nil, nil
	}
	return outside, reader, nil
}

// dial connects to the target, or else to the machine's HTTP proxy for it, which it then returns too.
func (c Config) dial(ctx context.Context, target *url.URL) (outside net.Conn, upstream *url.URL, err error) {
	if upstream, err = c.Upstream(target); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch {
	case upstream == nil:
		outside, err = new(net.Dialer).DialContext(ctx, "tcp", target.Host)
	case upstream.Scheme == "http":
		outside, err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), "80")))
	case upstream.Scheme == "https":
		outside, err = new(tls.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), "443")))
	default:
		socks, err := proxy.FromURL(upstream, proxy.Direct) // it refuses any other scheme
		if err != nil {
			return nil, nil, err
		}
		outside, err = socks.(proxy.ContextDialer).DialContext(ctx, "tcp", target.Host)
		return outside, nil, err
	}
	return outside, upstream, err
}

// forward passes a request on, or answers it if it only asks for the connection.
func forward(request *http.Request, upstream *url.URL, inside, outside net.Conn) error {
	request.Close = request.Method != http.MethodConnect
	switch {
	case upstream != nil:
		if password, _ := upstream.User.Password(); upstream.User != nil {
			request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(upstream.User.Username()+":"+password)))
		}
		return request.WriteProxy(outside)
	case request.Method == http.MethodConnect:
		_, err := io.WriteString(inside, "HTTP/1.1 200 OK\r\n\r\n")
		return err
	}
	return request.Write(outside)
}

func answer(inside net.Conn, status int, cause error) error {
	_, err := fmt.Fprintf(inside, "HTTP/1.1 %d %s\r\nConnection: close\r\n\r\n%v\n", status, http.StatusText(status), cause)
	return errors.Join(cause, err)
}
