package proc

import "os"

// A berth is all that a command needs before it is known: its pipes, and a tree to run in.
// Either run or vacate must be called, once.
type berth struct {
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
	l.spare = make(chan *berth, 1)
	if b, err := openBerth(conversing, l.Lock); err == nil { // if not, a command will try again
		l.spare <- b
	}
	return l
}

// ReleaseSpare ends the keeper of [Launcher.WithSpare], if there is one that no command has taken.
func (l Launcher) ReleaseSpare() {
	if b := l.takeSpare(); b != nil {
		b.vacate()
	}
}

func (l Launcher) takeSpare() *berth {
	select {
	case b := <-l.spare:
		return b
	default:
		return nil
	}
}

func (l Launcher) berthFor(w wiring) (*berth, error) {
	if w == conversing {
		if b := l.takeSpare(); b != nil {
			return b, nil
		}
	}
	return openBerth(w, l.Lock)
}

func openBerth(w wiring, lock *os.File) (*berth, error) {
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
	return &berth{host, child, t}, nil
}

// run starts a command. If that succeeds, the tree and the host's pipes are the caller's.
func (b *berth) run(s spec) error {
	defer b.child.close()
	err := b.tree.run(s)
	if err != nil {
		b.host.close()
	}
	return err
}

func (b *berth) vacate() {
	b.tree.dismiss()
	b.host.close()
	b.child.close()
}
