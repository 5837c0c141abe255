// Package confine turns a Start's options into the sandbox of each command that an Attempt runs.
package confine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/sandbox"
	"example.com/runhost/internal/sandbox/gate"
	"example.com/runhost/protocol"
)

// Config is what a confinement follows from.
type Config struct {
	Options  protocol.Options
	Route    []protocol.Candidate
	Registry harness.Registry
	Env      []string
	Dir      string   // where the agent starts
	Protect  []string // what no command may write, whatever else it may
	KeyFiles []string // what a strict sandbox hides too
	// Refused is told each host that a strict sandbox keeps a command from. It may be nil, and is called from any goroutine.
	Refused func(host string)
}

// Confinement holds what an Attempt's sandboxes share. Its zero value confines nothing.
type Confinement struct {
	cfg    Config
	places places
	level  protocol.Sandbox
	means  sandbox.Means
	temp   string              // a folder of the Attempt's own
	gates  map[string]openGate // by agent; the one for setup and the checks has no name

	removeTemp func()
}

type openGate struct {
	socket string
	ports  []int
	shut   func()
}

// errNotStrict is the refusal of a machine on which a strict sandbox cannot be had.
var errNotStrict = errors.New("a strict sandbox needs Linux with Landlock and with mount and network namespaces, and a trial has shown that " +
	"this machine lacks one; allow user namespaces, use another machine, or choose the level auto")

// New tries what this machine enforces. The caller must call Close.
func New(ctx context.Context, cfg Config) (*Confinement, error) {
	c := &Confinement{cfg: cfg, level: cmp.Or(cfg.Options.Sandbox, protocol.SandboxAuto), places: places{proc.Environment{Ambient: cfg.Env}}}
	c.cfg.Protect = slices.Concat(cfg.Protect, c.places.runnerFiles())
	if c.level == protocol.SandboxOff && !c.onRoute(func(n *harness.Needs) bool { return n != nil && n.Demanded }) {
		return c, nil
	}
	var err error
	if c.temp, c.removeTemp, err = files.TempDir(c.places.env.Get("TMPDIR")); err != nil {
		return nil, fmt.Errorf("make the sandbox's temporary folder: %w; set TMPDIR to a writable one", err)
	}
	if err := c.prepare(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Confinement) prepare(ctx context.Context) (err error) {
	closes := c.isStrict() || c.onRoute(func(n *harness.Needs) bool { return n != nil && n.OnlyHosts })
	if c.means, err = sandbox.Probe(ctx, c.temp, closes); err != nil {
		return err
	}
	if os.Geteuid() == 0 && !c.isStrict() { // root starts a database as another user, who needs TMPDIR as much as /tmp
		if err := errors.Join(os.Chmod(c.temp, 0o711), os.Mkdir(c.ownTemp(), 0o700), os.Chmod(c.ownTemp(), 0o777|os.ModeSticky)); err != nil {
			return err
		}
	}
	for _, hidden := range c.resolve(c.cfg.Options.Hide) {
		if _, holdsDir := files.Within(hidden, c.cfg.Dir); holdsDir {
			return fmt.Errorf("%s cannot be hidden, since the agent works there; hide what is in it", hidden)
		}
	}
	switch {
	case !c.isStrict() && !c.means.Any() && len(c.cfg.Options.Hide) > 0:
		return errors.New("nothing can be hidden, since this machine enforces no sandbox; use another, or move those files away")
	case c.isStrict() && !c.canClose():
		return errNotStrict
	case closes && c.canClose():
		return c.openGates()
	}
	return nil
}

// openGates gives each agent a way to its own hosts alone, and the checks one to those of all.
func (c *Confinement) openGates() error {
	hosts := map[string][]string{}
	for _, candidate := range c.cfg.Route {
		own := cmp.Or(c.cfg.Registry.Describe(candidate).Needs, &harness.Needs{}).Hosts
		hosts[candidate.Agent], hosts[""] = append(hosts[candidate.Agent], own...), append(hosts[""], own...)
	}
	c.gates = map[string]openGate{}
	for agent, own := range hosts {
		way := gate.Config{Hosts: append(expand(c.cfg.Options.AllowHosts), own...), Upstream: c.places.upstream(), Refused: c.cfg.Refused}
		socket := filepath.Join(c.temp, fmt.Sprint(len(c.gates)))
		shut, err := way.Open(socket)
		if err != nil {
			return fmt.Errorf("start the sandbox's proxy: %w; set TMPDIR to a folder with a short path", err)
		}
		c.gates[agent] = openGate{socket, way.Ports(), shut}
	}
	return nil
}

func (c *Confinement) onRoute(test func(*harness.Needs) bool) bool {
	return slices.ContainsFunc(c.cfg.Route, func(candidate protocol.Candidate) bool { return test(c.cfg.Registry.Describe(candidate).Needs) })
}

func (c *Confinement) isStrict() bool  { return c.level == protocol.SandboxStrict }
func (c *Confinement) canClose() bool  { return c.means.Network && c.means.Landlock > 0 }
func (c *Confinement) ownTemp() string { return filepath.Join(c.temp, "tmp") }

// Close returns once nothing of the confinement is left.
func (c *Confinement) Close() {
	for _, g := range c.gates {
		g.shut()
	}
	if c.temp != "" {
		c.removeTemp()
	}
}
