package proc

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// reapDelay lets os/exec collect its own children first, so that most deaths need no search.
const reapDelay = 20 * time.Millisecond

// orphans is global because being a subreaper is: all hosts in this process share it.
var orphans orphanage

// An orphanage is the host's defence against the death of a keeper. While any keeper runs, this
// process is a subreaper, so a dead keeper's tree falls to it and can be swept. That brings it the
// orphans of its other children too, as being PID 1 does. Those it leaves alive, and reaps when they die.
type orphanage struct {
	mu          sync.Mutex
	users       int
	keepers     []*os.Process
	stopReaping func() // set while there are users
}

// open keeps the orphanage open for the life of the process.
func (o *orphanage) open() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.enter()
}

func (o *orphanage) enter() {
	if o.users++; o.users == 1 {
		setSubreaper(true)
		o.stopReaping = startReaping()
	}
}

func (o *orphanage) startKeeper(path string, attr *os.ProcAttr) (*os.Process, error) {
	keeper, err := os.StartProcess(path, []string{keeperName}, attr)
	if err != nil {
		return nil, err
	}
	// There is time for this: a keeper neither marks itself nor forks before it has its spec.
	o.mu.Lock()
	defer o.mu.Unlock()
	o.enter()
	o.keepers = append(o.keepers, keeper)
	return keeper, nil
}

// keeperEnded sweeps after a keeper that was reaped, unless it finished its work.
func (o *orphanage) keeperEnded(keeper *os.Process, finished bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.keepers = slices.DeleteFunc(o.keepers, func(p *os.Process) bool { return p == keeper })
	if !finished {
		o.sweep(keeper.Pid)
	}
	if o.users--; o.users == 0 {
		setSubreaper(false)
		o.stopReaping()
	}
}

// sweep kills and reaps the children that came from a keeper, and no others.
func (o *orphanage) sweep(session int) {
	spared := func(s status) bool {
		isKeeper := slices.ContainsFunc(o.keepers, func(p *os.Process) bool { return p.Pid == s.pid })
		return isKeeper || s.session != session && !descendsFromKeeper(s.pid)
	}
	// With other children about, ECHILD cannot say when to stop, and one listing can miss a process.
	const emptyListings = 3
	deadline := time.Now().Add(killPatience)
	for empty := 0; empty < emptyListings && time.Now().Before(deadline); time.Sleep(killInterval) {
		childrenOf := childLister()
		strays := slices.DeleteFunc(childrenOf(os.Getpid()), spared)
		if empty++; len(strays) > 0 {
			empty = 0
		}
		killBranches(strays, childrenOf)
		for _, s := range strays {
			reap(s.pid)
		}
	}
}

// markLineage marks this process and all that will descend from it, by lowering their limit on file
// locks. Linux has not enforced that limit since 2.4. Unlike a session, a variable or a descriptor,
// it is shed neither by a daemon nor by a zombie, and it adds nothing to a command's environment.
func markLineage() {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil && limit.Cur > 0 {
		limit.Cur = min(limit.Cur, 1<<31) - 1
		_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &limit) // failing that, a sweep goes by the session alone
	}
}

// descendsFromKeeper reports whether a child bears a mark that it did not inherit from this process.
func descendsFromKeeper(pid int) bool {
	var own, its unix.Rlimit
	return unix.Getrlimit(unix.RLIMIT_LOCKS, &own) == nil &&
		unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &its) == nil && its.Cur < own.Cur
}

// startReaping reaps adopted children as they die, until stop is called.
func startReaping() (stop func()) {
	deaths, quit := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(deaths, unix.SIGCHLD)
	var reaper sync.WaitGroup
	reaper.Go(func() {
		defer reapAdopted()
		var due <-chan time.Time
		for {
			select {
			case <-deaths:
				if due == nil {
					due = time.After(reapDelay)
				}
			case <-due:
				due = nil
				reapAdopted()
			case <-quit:
				return
			}
		}
	})
	return func() {
		signal.Stop(deaths)
		close(quit)
		reaper.Wait()
	}
}

// reapAdopted reaps the dead children that nobody else will. Package os holds a pidfd for each child
// that it started. Where it cannot, every zombie is left alone rather than a status stolen.
func reapAdopted() {
	var dead unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &dead, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	if err != nil || dead.Signo == 0 || !osHoldsPidfds() {
		return
	}
	children := childLister()(os.Getpid())
	awaited := pidfdTargets() // after the listing, so that it covers every child in it
	if awaited == nil {
		return
	}
	for _, s := range children {
		if s.zombie && !awaited[s.pid] {
			reap(s.pid)
		}
	}
}

func reap(pid int) { _, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) }

var osHoldsPidfds = sync.OnceValue(func() bool {
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		return false
	}
	defer func() { _ = self.Release() }()
	return self.WithHandle(func(uintptr) {}) == nil && pidfdTargets()[self.Pid]
})

// pidfdTargets returns the processes for which this one holds a pidfd. It returns nil if it cannot
// tell, as when descriptors have run out.
func pidfdTargets() map[int]bool {
	fds := numberedEntries(descriptorDir)
	if fds == nil {
		return nil
	}
	targets := make(map[int]bool)
	for _, fd := range fds {
		info, err := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(fd))
		if err != nil && !errors.Is(err, unix.ENOENT) { // closed since the listing
			return nil
		}
		_, rest, _ := strings.Cut(string(info), "\nPid:\t")
		field, _, _ := strings.Cut(rest, "\n")
		if pid, err := strconv.Atoi(field); err == nil {
			targets[pid] = true
		}
	}
	return targets
}
