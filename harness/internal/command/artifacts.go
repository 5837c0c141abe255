package command

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"example.com/runhost/harness"
	"example.com/runhost/harness/secret"
)

// The files of a turn.
const (
	promptName      = "prompt.txt"
	mcpName         = "mcp.json"
	stdoutName      = "stdout.log"
	stderrName      = "stderr.log"
	exportErrorName = "export-error.txt"
)

// turnFiles locates a turn's artifacts: <dir>/runs/<run>/turns/<number>.
type turnFiles struct {
	run    string
	runDir string
	number int
}

// openRun returns the next turn of a new run, or of the one that req resumes.
func openRun(req harness.Request, dir string) (turnFiles, error) {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(req.StateDir, dir)
	}
	if req.Resume == "" {
		run := uuid.NewString()
		t := turnFiles{run: run, runDir: filepath.Join(dir, "runs", run)}
		return t, os.MkdirAll(filepath.Dir(t.dir()), 0o700)
	}

	if uuid.Validate(req.Resume) != nil {
		return turnFiles{}, fmt.Errorf("cannot resume %q, which is not the id of a run", req.Resume)
	}
	t := turnFiles{run: req.Resume, runDir: filepath.Join(dir, "runs", req.Resume)}
	played, err := os.ReadDir(filepath.Dir(t.dir()))
	if err != nil {
		return turnFiles{}, fmt.Errorf("cannot resume: %w", err)
	}
	for _, entry := range played {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			t.number = max(t.number, n+1)
		}
	}
	return t, nil
}

func (t turnFiles) dir() string { return filepath.Join(t.runDir, "turns", strconv.Itoa(t.number)) }

func (t turnFiles) path(name string) string { return filepath.Join(t.dir(), name) }

func (t turnFiles) write(name, text string) error {
	return os.WriteFile(t.path(name), []byte(text), 0o600)
}

func (t turnFiles) remove(name string) error { return os.Remove(t.path(name)) }

// expand fills in the placeholders of args. The prompt comes last, so that nothing in it is replaced.
func (t turnFiles) expand(args []string, prompt string) []string {
	placeholders := strings.NewReplacer(
		"{promptFile}", t.path(promptName), "{artifactDir}", t.dir(), "{runDir}", t.runDir,
		"{mcpConfig}", t.path(mcpName), "{run}", t.run, "{turn}", strconv.Itoa(t.number),
	)
	expanded := make([]string, len(args))
	for i, arg := range args {
		expanded[i] = strings.Replace(placeholders.Replace(arg), "{prompt}", prompt, 1)
	}
	return expanded
}

// create makes the turn's directory with its input files, and opens its logs.
func (t turnFiles) create(prompt string, mask *secret.Masker, maxOutput int64) (stdout, stderr *logFile, err error) {
	if err := os.MkdirAll(t.dir(), 0o700); err != nil {
		return nil, nil, err
	}
	if err := errors.Join(t.write(promptName, prompt), t.write(mcpName, `{"mcpServers":{}}`+"\n")); err != nil {
		return nil, nil, err
	}
	if stdout, err = createLog(t.path(stdoutName), mask, maxOutput); err != nil {
		return nil, nil, err
	}
	if stderr, err = createLog(t.path(stderrName), mask, max(maxOutput, defaultMaxOutput)); err != nil {
		return nil, nil, errors.Join(err, stdout.Close())
	}
	return stdout, stderr, nil
}

// A logFile is the masked start of a stream. Writing never fails, since a full disk must not stop a
// command: Close reports the first error.
type logFile struct {
	io.WriteCloser // the mask, in front of the file
	file           *cappedFile
}

func createLog(path string, mask *secret.Masker, limit int64) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	capped := &cappedFile{file: file, room: limit}
	return &logFile{mask.Writer(capped), capped}, nil
}

// cutOff drops what the mask holds back of a stream that was not read to its end: it may be most of a secret.
func (l *logFile) cutOff() { l.file.room = min(l.file.room, 0) }

func (l *logFile) Close() error { return l.closeWith("") }

// closeWith ends the log with the host's own words, which the limit does not cut.
func (l *logFile) closeWith(ending string) error {
	return errors.Join(l.WriteCloser.Close(), l.file.close(ending))
}

type cappedFile struct {
	file *os.File
	room int64 // negative once bytes were dropped
	err  error
}

func (c *cappedFile) Write(p []byte) (int, error) {
	if c.room > 0 && c.err == nil {
		_, c.err = c.file.Write(p[:min(int64(len(p)), c.room)])
	}
	c.room -= int64(len(p))
	return len(p), nil
}

func (c *cappedFile) close(ending string) error {
	if c.room < 0 {
		ending = fmt.Sprintf("\n[%d more bytes were not kept]\n%s", -c.room, ending)
	}
	if c.err == nil {
		_, c.err = c.file.WriteString(ending)
	}
	return errors.Join(c.err, c.file.Close())
}
