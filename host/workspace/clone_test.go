//go:build unix

package workspace_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/runhost/host/workspace"
	"example.com/runhost/host/workspace/gittest"
)

func clone(t *testing.T, url, revision string) string {
	t.Helper()
	repo, err := workspace.Clone(t.Context(), workspace.CloneConfig{URL: url, Revision: revision, Dir: filepath.Join(t.TempDir(), "clone"), Env: gittest.Env(t)})
	check(t, err)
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
		equal(t, revision, gittest.Git(t, dir, "rev-parse", "HEAD", "--abbrev-ref", "HEAD"), want)
		equal(t, revision, read(t, dir), files{"README.md": "# Sample\n"})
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
	files{"ask": "#!#!/bin/sh\ntouch " + tools + "/asked\n"}.write(t, tools)
	env := append(withConfig(t, "[core]\naskPass="+tools+"/ask\n"), "SSH_ASKPASS="+tools+"/ask")
	for want, cfg := range map[string]workspace.CloneConfig{
		"starts with a dash":        {URL: "--upload-pack=x"},
		`"--all" is not a revision`: {URL: origin, Revision: "--all"},
		`"a:b" is not a revision`:   {URL: origin, Revision: "a:b"},
		"no such revision":          {URL: origin, Revision: "missing"},
		"terminal prompts disabled": {URL: server.URL + "/r.git"},
	} {
		cfg.Dir, cfg.Env = filepath.Join(t.TempDir(), "clone"), env
		_, err := workspace.Clone(t.Context(), cfg)
		wantError(t, err, want)
		_, err = os.Stat(cfg.Dir)
		equal(t, "the folder is gone", errors.Is(err, os.ErrNotExist), true)
	}
	equal(t, "tools", len(read(t, tools)), 1)
}

func TestABundleCarriesARunToAFreshClone(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			var big strings.Builder
			for range 2000 {
				big.WriteString(rand.Text())
			}
			origin := repository(t, files{"big": big.String(), "gone": "x", ".contractor/config.json": "{}"}, "--object-format="+format)
			first := clone(t, origin, "")
			tracker := track(t, first)
			base := checkpoint(t, tracker)
			files{"committed": "x"}.write(t, first)
			gittest.Commit(t, first, "Work")
			check(t, os.Remove(filepath.Join(first, "gone")))
			files{"committed": "edited\r\n", "new": "#!y"}.write(t, first)
			cp := checkpoint(t, tracker)
			checkpoint(t, tracker)
			var bundle bytes.Buffer
			check(t, tracker.Bundle(t.Context(), &bundle, cp, base.Head))
			equal(t, "the bundle lacks the base", bundle.Len() < 5000, true)

			file := filepath.Join(folder(t, files{"b": bundle.String()}), "b")
			second := clone(t, origin, "main")
			tracker = track(t, second)
			restored, err := tracker.Unbundle(t.Context(), file)
			check(t, err)
			equal(t, "checkpoint", restored, cp)
			equal(t, "files", read(t, second), read(t, first))
			status := []string{"status", "--porcelain=v2", "--branch"}
			equal(t, "status", gittest.Git(t, second, status...), gittest.Git(t, first, status...))
			changes, err := tracker.Changes(t.Context(), base.Tree, checkpoint(t, tracker).Tree)
			check(t, err)
			equal(t, "changes since the base", len(changes), 3)

			_, err = tracker.Unbundle(t.Context(), file)
			wantError(t, err, "use a fresh clone")
			_, err = track(t, gittest.New(t, "--object-format="+format)).Unbundle(t.Context(), file)
			wantError(t, err, "lacks these prerequisite commits")
		})
	}
}
