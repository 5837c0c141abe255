package sandbox

import (
	"cmp"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// openGate brings up the new namespace's loopback, and hands the proxy a listener for each port. A socket stays
// in the namespace that it was made in, so no bridge has to run there. A pidfd goes first, which tells the proxy when to close them.
func (p *Policy) openGate() error {
	alive, err := unix.PidfdOpen(os.Getpid(), 0)
	if err := cmp.Or(err, raiseLoopback()); err != nil {
		return err
	}
	fds := []int{alive}
	for _, port := range p.Ports {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(unix.Bind(fd, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}), unix.Listen(fd, unix.SOMAXCONN)); err != nil {
			return err
		}
		fds = append(fds, fd)
	}
	if p.Gate == trialName {
		return nil
	}
	gate, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return unix.Sendmsg(gate, []byte{0}, unix.UnixRights(fds...), &unix.SockaddrUnix{Name: p.Gate}, 0)
}

func raiseLoopback() error {
	fd, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	request, err := unix.NewIfreq("lo")
	if err := cmp.Or(socketErr, err); err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
