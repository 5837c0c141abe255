package proc

import "os"

// An idleKeeper is a keeper that has started, with its pipes, and has no command yet.
// Call either run or release, once.
type idleKeeper struct {
	host, child stdio
	tree        *tree
}

// wiring says how a command's standard streams are connected.
type wiring struct {
	pipeStdin bool // in place of the null device
	combined  bool // standard output goes the way of standard error
}

// conversing is the wiring of an agent that is spoken to.
var conversing = wiring{pipeStdin: true}

// WithSpare returns a launcher that has a keeper started already, so that its first command with
// [Command.Stdin] need not wait for one. Call [Launcher.ReleaseSpare] afterwards.
func (l Launcher) WithSpare() Launcher {
	l.spare = make(chan *idleKeeper, 1)
	if k, err := startIdleKeeper(conversing, l.Lock); err == nil { // if not, a command will try again
		l.spare <- k
	}
	return l
}

// ReleaseSpare ends the keeper of [Launcher.WithSpare], if there is one that no command has taken.
func (l Launcher) ReleaseSpare() {
	if k := l.takeSpare(); k != nil {
		k.release()
	}
}

func (l Launcher) takeSpare() *idleKeeper {
	select {
	case k := <-l.spare:
		return k
	default:
		return nil
	}
}

func (l Launcher) idleKeeperFor(w wiring) (*idleKeeper, error) {
	if w == conversing {
		if k := l.takeSpare(); k != nil {
			return k, nil
		}
	}
	return startIdleKeeper(w, l.Lock)
}

func startIdleKeeper(w wiring, lock *os.File) (*idleKeeper, error) {
	host, child, err := openStdio(w.pipeStdin)
	if err != nil {
		return nil, err
	}
	files := child
	if w.combined {
		files.out = files.err
	}
	t, err := newTree(files, lock)
	if err != nil {
		host.close()
		child.close()
		return nil, err
	}
	return &idleKeeper{host, child, t}, nil
}

// run starts a command. If that succeeds, the tree and the host's pipes are the caller's.
func (k *idleKeeper) run(s spec) error {
	defer k.child.close()
	err := k.tree.run(s)
	if err != nil {
		k.host.close()
	}
	return err
}

func (k *idleKeeper) release() {
	k.tree.dismiss()
	k.host.close()
	k.child.close()
}
