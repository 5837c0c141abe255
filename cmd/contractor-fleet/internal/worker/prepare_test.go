//go:build unix

package worker

import (
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/runhost/harness/harnesstest"
	"example.com/runhost/internal/git"
)

func TestACloneFromASilentHostIsGivenUpAndMayBeRetried(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	m := harnesstest.NewMachine(t)
	_, err = clone(harnesstest.Context(t), 300*time.Millisecond, git.CloneConfig{
		URL: "git://" + silent.Addr().String() + "/repo", Dir: filepath.Join(m.Dir(), "repo"), Env: m.Env(),
	})
	if _, hopeless := errors.AsType[hopelessError](err); err == nil || hopeless || !strings.Contains(err.Error(), "took more than 300ms") {
		t.Errorf("got %v", err)
	}
}
