package sandbox

import (
	"context"
	"os/exec"
	"slices"
	"syscall"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// ForkExec is [syscall.ForkExec] under the policy.
func (p *Policy) ForkExec(path string, argv []string, attr *syscall.ProcAttr) (pid int, err error) {
	p.createFolders()
	return syscall.ForkExec(sandboxExec, slices.Concat([]string{sandboxExec}, p.seatbeltArgs(), []string{path}, argv[1:]), attr)
}

func probe(ctx context.Context, _ bool, file string) Means {
	p := Policy{Means: Means{Seatbelt: true}, Writable: []string{"/"}, ReadOnly: []string{file}}
	if exec.CommandContext(ctx, sandboxExec, append(p.seatbeltArgs(), "/bin/sh", "-c", `! (: >"$0")`, file)...).Run() != nil {
		return Means{}
	}
	return p.Means
}
