package live

import (
	"os"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"example.com/runhost/harness/proc"
)

// Terminal is a screen and a keyboard that the view may take over.
type Terminal struct {
	in, out *os.File
	env     []string
}

// FindTerminal reports whether a process with these streams and variables has a terminal to itself.
// A redirected stream means that some other program may be using it, such as a pager or xargs.
func FindTerminal(stdin, stdout, stderr any, env []string) (Terminal, bool) {
	t := Terminal{in: asTerminal(stdin), out: asTerminal(stdout), env: env}
	if t.in == nil || t.out == nil || asTerminal(stderr) == nil {
		return Terminal{}, false
	}
	// The terminal of a CI job is a log.
	return t, proc.Getenv(t.env, "TERM") != "dumb" && proc.Getenv(t.env, "CI") == "" && t.isOurs()
}

func asTerminal(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// profile needs no detection, since the view keeps to the colours of the terminal's own theme.
func (t Terminal) profile() colorprofile.Profile {
	if proc.Getenv(t.env, "NO_COLOR") != "" {
		return colorprofile.ASCII
	}
	return colorprofile.ANSI
}
