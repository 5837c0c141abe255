package link

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"example.com/runhost/harness"
	"example.com/runhost/harness/proc"
)

const (
	probeTimeout = 30 * time.Second
	// exitNotFound is how a shell or a wrapper script says that the real program is missing.
	exitNotFound = 127
)

// A CLI is an agent's command line.
type CLI struct {
	Argv    []string
	Env     []string      // the whole environment, with the PATH in which Argv[0] is sought
	Install string        // the mend if it is missing, such as "install it with `npm install -g x`"
	Grace   time.Duration // as in [proc.Command]
}

func (c CLI) command(req harness.Request) proc.Command {
	return proc.Command{Argv: c.Argv, Dir: req.Dir, Env: c.Env, Grace: c.Grace}
}

func (c CLI) name() string { return filepath.Base(c.Argv[0]) }

// Unrunnable reports whether a command failed to start because its program is missing or cannot run here.
func Unrunnable(err error) bool {
	return errors.Is(err, proc.ErrNotFound) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOEXEC)
}

func (c CLI) startError(err error) error {
	if Unrunnable(err) {
		return c.binaryError(err)
	}
	return err
}

func (c CLI) brokenError(exit proc.Exit, stderr string) error {
	return c.binaryError(fmt.Errorf("%s does not start (%s)", c.name(), describe(exit, stderr)))
}

func (c CLI) binaryError(err error) error {
	if c.Install != "" {
		err = fmt.Errorf("%w; %s", err, c.Install)
	}
	return &harness.Error{Class: harness.Binary, Err: err}
}

func describe(exit proc.Exit, stderr string) string {
	if stderr == "" {
		return exit.String()
	}
	return exit.String() + ": " + stderr
}

// Probe runs a short command in req.Dir, for at most 30 seconds. A CLI that is missing or exits with
// status 127 is an error of class Binary; a timeout is a plain error. Any other exit is the caller's to judge.
func Probe(ctx context.Context, req harness.Request, cli CLI) (proc.Result, error) {
	bounded, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	launcher := req.Launcher
	launcher.Stdout = nil // a probe's answer may describe the login, and is no part of the conversation
	result, err := launcher.Run(bounded, cli.command(req), nil)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return result, fmt.Errorf("`%s` did not finish within %v", strings.Join(cli.Argv, " "), probeTimeout)
	case err != nil:
		return result, cli.startError(err)
	case result.Exit.Code == exitNotFound:
		return result, cli.brokenError(result.Exit, result.Stderr)
	}
	return result, nil
}

// Version probes a command such as `x --version`, and returns the first dotted number that it prints.
// A bad exit is an error of class Binary. If minimum is set, an older or unreadable version is one of class Version.
func Version(ctx context.Context, req harness.Request, cli CLI, minimum string) (string, error) {
	result, err := Probe(ctx, req, cli)
	if err != nil {
		return "", err
	}
	if !result.Exit.Success() {
		return "", cli.brokenError(result.Exit, result.Stderr)
	}
	version := regexp.MustCompile(`\d+(\.\d+)+`).FindString(string(result.Stdout) + "\n" + result.Stderr)
	if CompareVersions(version, minimum) >= 0 {
		return version, nil
	}
	found := cmp.Or(version, "of an unknown version")
	return version, harness.Errorf(harness.Version, "%s is %s, but %s or later is needed; %s",
		cli.name(), found, minimum, cmp.Or(cli.Install, "update it"))
}

// CompareVersions orders dotted versions as [cmp.Compare] does. Missing parts count as 0, and a
// leading "v" and a suffix such as "-beta.1" are ignored.
func CompareVersions(a, b string) int { return slices.Compare(versionParts(a), versionParts(b)) }

// versionParts returns a version's numbers without trailing zeros.
func versionParts(version string) (parts []int) {
	version = strings.TrimPrefix(version, "v")
	if end := strings.IndexAny(version, "-+ "); end >= 0 {
		version = version[:end]
	}
	significant := 0
	for field := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(field)
		if parts = append(parts, n); n != 0 {
			significant = len(parts)
		}
	}
	return parts[:significant]
}
