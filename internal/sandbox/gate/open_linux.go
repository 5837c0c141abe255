package gate

import (
	"context"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Open serves the sandboxes whose policy names the socket, until shut is called, which waits for that.
func (c Config) Open(socket string) (shut func(), err error) {
	door, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	g := &gate{Config: c, slots: make(chan struct{}, maxConnections)}
	g.serving.Go(func() {
		rights := make([]byte, unix.CmsgSpace(4*(1+len(c.Ports()))))
		for {
			_, size, _, _, err := door.ReadMsgUnix(make([]byte, 1), rights)
			if err != nil {
				return
			}
			if messages, _ := unix.ParseSocketControlMessage(rights[:size]); len(messages) > 0 {
				if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) > 0 {
					g.serving.Go(func() { g.attend(ctx, fds[0], fds[1:]) })
				}
			}
		}
	})
	return func() {
		cancel()
		door.Close()
		g.serving.Wait()
	}, nil
}

type gate struct {
	Config
	serving sync.WaitGroup
	slots   chan struct{}
}

// attend serves one sandbox's listeners until its command has exited.
func (g *gate) attend(ctx context.Context, pidfd int, listeners []int) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, fd := range listeners {
		file := os.NewFile(uintptr(fd), "listener")
		if listener, err := net.FileListener(file); err == nil {
			context.AfterFunc(ctx, func() { listener.Close() })
			g.serving.Go(func() { g.accept(ctx, listener) })
		}
		file.Close()
	}
	_ = unix.SetNonblock(pidfd, true) // so that the runtime waits for it
	process := os.NewFile(uintptr(pidfd), "pidfd")
	context.AfterFunc(ctx, func() { process.Close() })
	if raw, err := process.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			exited, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return exited > 0
		})
	}
}

func (g *gate) accept(ctx context.Context, listener net.Listener) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		g.slots <- struct{}{} // the end of ctx ends the connections that hold them
		g.serving.Go(func() {
			defer func() { <-g.slots }()
			g.serve(ctx, conn)
		})
	}
}
