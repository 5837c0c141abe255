package confine

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
	"example.com/runhost/internal/sandbox"
	"example.com/runhost/internal/sandbox/gate"
	"example.com/runhost/protocol"
)

// Agent puts the launch of an agent into its sandbox. workspace lists the folders that hold its work.
func (c *Confinement) Agent(req *harness.Request, agent string, d harness.Description, workspace []string) error {
	c.mark(&req.Launcher, req.Env)
	n := d.Needs
	switch demanded := n != nil && n.Demanded; {
	case demanded && (!c.means.Any() || c.means.Seatbelt || n.OnlyHosts && !c.canClose() || len(n.ReadOnly) > 0 && !c.means.Mounts):
		return harness.Errorf(harness.Binary, "the sandbox of %s's row cannot be enforced here, with %s, and it is not run without; "+
			"use another machine, or set its kind to none", agent, c.means)
	case demanded || c.level != protocol.SandboxOff:
		c.apply(&req.Launcher, &req.Env, agent, c.policy(n, req.Access == harness.Write || d.IsCommand, workspace), n != nil && n.OnlyHosts)
	}
	return nil
}

// Check does the same for the setup command and the checks. They run the agents' code, so they get the widest policy on the route.
func (c *Confinement) Check(launcher *proc.Launcher, env *proc.Environment, workspace []string) {
	c.mark(launcher, *env)
	needs := &harness.Needs{}
	if c.onRoute(func(n *harness.Needs) bool { return n == nil }) {
		needs = nil
	}
	if c.level != protocol.SandboxOff {
		c.apply(launcher, env, "", c.policy(needs, true, workspace), false)
	}
}

func (c *Confinement) apply(launcher *proc.Launcher, env *proc.Environment, agent string, p *sandbox.Policy, onlyHosts bool) {
	if p == nil {
		return
	}
	launcher.Sandbox, env.Set = p, append(slices.Clip(env.Set), "TMPDIR="+c.ownTemp())
	if c.isStrict() {
		env.Set = append(env.Set, c.places.strictCaches()...)
	}
	if c.isStrict() || onlyHosts {
		p.Gate, p.Ports, env.Set = c.gates[agent].socket, c.gates[agent].ports, append(env.Set, gate.Env()...)
	}
}

// isOpen reports whether a command may write wherever nothing forbids it, since nobody knows where it has to.
func (c *Confinement) isOpen(needs *harness.Needs) bool {
	return !c.isStrict() && (needs == nil || c.means.Seatbelt)
}

func (c *Confinement) policy(needs *harness.Needs, writes bool, workspace []string) *sandbox.Policy {
	if !c.means.Any() {
		return nil
	}
	p := &sandbox.Policy{Means: c.means, Hidden: c.resolve(c.cfg.Options.Hide), Create: []string{c.ownTemp()}}
	switch {
	case c.isOpen(needs):
		p.Writable = []string{"/"}
	case c.isStrict():
		p.Writable = slices.Clone(devices)
		p.Create = append(p.Create, c.places.strictCache())
		p.Hidden = slices.Concat(p.Hidden, c.places.credentials(), c.cfg.KeyFiles, c.otherLogins(needs))
	case needs.Demanded:
		p.Writable = slices.Clone(devices)
	default:
		shared := c.places.temporary()
		p.Writable, p.Create = append([]string{"/dev"}, shared...), append(p.Create, c.places.caches()...)
		if home := c.places.home(); !slices.Contains(shared, home) && !slices.Contains(workspace, home) {
			p.ReadOnly = append(p.ReadOnly, home) // it may lie in one of those
		}
	}
	own := cmp.Or(needs, &harness.Needs{})
	p.Writable, p.Hidden = append(p.Writable, c.resolve(own.Writable)...), append(p.Hidden, c.resolve(own.Hidden)...)
	for _, folder := range own.State {
		dir := c.places.folder(folder)
		p.Create = append(p.Create, dir)
		for _, name := range folder.Settings {
			p.Guarded = append(p.Guarded, filepath.Join(dir, name))
		}
	}
	allowed := c.resolve(c.cfg.Options.AllowWrite)
	p.Writable = slices.Concat(p.Writable, p.Create, allowed)
	if writes {
		p.Writable = append(p.Writable, workspace...)
	} else {
		p.ReadOnly = append(p.ReadOnly, workspace...)
	}
	for _, path := range c.cfg.Protect {
		if slices.ContainsFunc(workspace, func(dir string) bool { return sandbox.Below(dir, path) }) {
			p.Guarded = append(p.Guarded, path)
		} else {
			p.ReadOnly = append(p.ReadOnly, path)
		}
	}
	// Whoever names the very path means it.
	p.ReadOnly = slices.DeleteFunc(p.ReadOnly, func(path string) bool { return slices.Contains(allowed, path) })
	p.Guarded = slices.DeleteFunc(p.Guarded, func(path string) bool { return slices.Contains(allowed, path) })
	p.ReadOnly = append(p.ReadOnly, c.resolve(own.ReadOnly)...)
	return p
}

// otherLogins returns the folders of every agent but the one with these needs.
func (c *Confinement) otherLogins(own *harness.Needs) (dirs []string) {
	for name := range c.cfg.Registry {
		for _, folder := range cmp.Or(c.cfg.Registry.Describe(protocol.Candidate{Agent: name}).Needs, &harness.Needs{}).State {
			if own == nil || !slices.ContainsFunc(own.State, func(f harness.Folder) bool { return f.Usual == folder.Usual }) {
				dirs = append(dirs, c.places.folder(folder))
			}
		}
	}
	return dirs
}

// resolve reads the paths of a Start, which may begin at the user's home or at the agent's folder.
func (c *Confinement) resolve(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, files.Absolute(path, c.cfg.Dir, c.places.env.Home()))
	}
	return resolved
}

// Describe says in one line what holds an agent.
func (c *Confinement) Describe(d harness.Description) string {
	switch {
	case d.Needs != nil && d.Needs.Demanded && !c.isStrict():
		return fmt.Sprintf("as its row says, by %s", c.means)
	case c.level == protocol.SandboxOff:
		return "off: the agent can reach all that its user can"
	case !c.means.Any():
		return "NONE: this machine enforces no sandbox, so the agent can reach all that its user can"
	case c.isStrict():
		return fmt.Sprintf("strict, by %s: no credential stores, and only the allowed hosts", c.means)
	case c.isOpen(d.Needs):
		return fmt.Sprintf("auto, by %s: beyond its workspace it writes anywhere but to your repository and the records of runs", c.means)
	case !c.means.Mounts:
		return fmt.Sprintf("auto, by %s: writes only to the workspace, caches and the agent's own folder, its settings included", c.means)
	}
	return fmt.Sprintf("auto, by %s: writes only to the workspace, caches and the agent's own state", c.means)
}
