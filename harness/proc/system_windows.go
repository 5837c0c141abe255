package proc

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

// drainTimeout bounds the wait for the end of a pipe that some process outside the job holds.
const drainTimeout = time.Second

// Shell returns the argv that runs script in the system's shell.
func Shell(script string) []string {
	system, err := windows.GetSystemDirectory()
	if err != nil {
		system = "" // leave it to PATH
	}
	return []string{filepath.Join(system, "cmd.exe"), "/d", "/s", "/c", script}
}

// programFiles returns the files that a program's path may stand for.
func programFiles(path string, env []string) (files []string) {
	extensions := Getenv(env, "PATHEXT")
	if extensions == "" {
		extensions = ".com;.exe;.bat;.cmd"
	}
	for extension := range strings.SplitSeq(strings.ToLower(extensions), ";") {
		if extension == "" {
			continue
		}
		if strings.EqualFold(filepath.Ext(path), extension) {
			return []string{path}
		}
		files = append(files, path+extension)
	}
	return files
}

func executable(string) bool { return true }

// interruptReads ends reads of pipe soon. Anonymous pipes know no deadline, but closing one cancels them.
func interruptReads(pipe *os.File) { time.AfterFunc(drainTimeout, func() { pipe.Close() }) }

// leftIn returns a reader of what is in a pipe that is at its end or was given to interruptReads.
func leftIn(pipe *os.File) io.Reader { return pipe }

// reserve returns memory whose pages cost nothing until they are touched. The collector frees it.
func reserve(size int) (room []byte, release func()) { return make([]byte, size), func() {} }
