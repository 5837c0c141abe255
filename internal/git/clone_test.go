//go:build unix

package git_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"example.com/runhost/internal/git"
	"example.com/runhost/internal/git/gittest"
)

func clone(t *testing.T, url, revision string) string {
	t.Helper()
	repo, err := git.Clone(t.Context(), git.CloneConfig{URL: url, Revision: revision, Dir: filepath.Join(t.TempDir(), "clone"), Env: gittest.Env(t)})
	gittest.Check(t, err)
	return repo.Root
}

func TestCloneChecksOutAnyKindOfRevision(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t)
	main := gittest.Git(t, origin, "rev-parse", "HEAD")
	gittest.Git(t, origin, "switch", "--quiet", "-c", "topic")
	topic := gittest.Commit(t, origin, "Topic")
	gittest.Git(t, origin, "tag", "-m", "Release", "v1")
	gittest.Git(t, origin, "switch", "--quiet", "--detach")
	pull := gittest.Commit(t, origin, "Pull")
	gittest.Git(t, origin, "update-ref", "refs/pull/1/head", pull)
	gittest.Git(t, origin, "switch", "--quiet", "main")
	for revision, want := range map[string]string{
		"": main + "\nmain", "topic": topic + "\ntopic", "v1": topic + "\nHEAD", topic[:12]: topic + "\nHEAD", "refs/pull/1/head": pull + "\nHEAD",
	} {
		dir := clone(t, "file://"+origin, revision)
		gittest.Equal(t, revision, gittest.Git(t, dir, "rev-parse", "HEAD", "--abbrev-ref", "HEAD"), want)
		gittest.Equal(t, revision, gittest.ReadAll(t, dir), gittest.Files{"README.md": "# Sample\n"})
	}
}

func TestCloneFailsCleanlyAndNeverPrompts(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	origin, tools := gittest.New(t), gittest.Dir(t)
	gittest.Files{"ask": "#!#!/bin/sh\ntouch " + tools + "/asked\n"}.Write(t, tools)
	env := append(gittest.EnvWith(t, "[core]\naskPass="+tools+"/ask\n"), "SSH_ASKPASS="+tools+"/ask")
	for want, cfg := range map[string]git.CloneConfig{
		"starts with a dash":         {URL: "--upload-pack=x"},
		`"--all" is not a revision`:  {URL: origin, Revision: "--all"},
		`"a:b" is not a revision`:    {URL: origin, Revision: "a:b"},
		"no such revision":           {URL: origin, Revision: "missing"},
		"git clone: exit status 128": {URL: server.URL + "/r.git"}, // gits word the missing password differently
	} {
		cfg.Dir, cfg.Env = filepath.Join(t.TempDir(), "clone"), env
		_, err := git.Clone(t.Context(), cfg)
		gittest.WantError(t, err, want)
		_, err = os.Stat(cfg.Dir)
		gittest.Equal(t, "the folder is gone", errors.Is(err, os.ErrNotExist), true)
	}
	gittest.Equal(t, "tools", len(gittest.ReadAll(t, tools)), 1)
}
