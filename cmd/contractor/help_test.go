package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestEveryCommandHasAnExample(t *testing.T) {
	t.Parallel()
	for _, cmd := range new(app).rootCommand().Commands() {
		if !strings.Contains(cmd.Example, "contractor "+cmd.Name()) {
			t.Errorf("the help of %s has no example of it", cmd.Name())
		}
	}
}

func TestTheManualsNameEveryCommandAndFlag(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	var all strings.Builder
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(text)
	}
	manuals := all.String()
	for _, cmd := range new(app).rootCommand().Commands() {
		if !strings.Contains(manuals, "`"+cmd.Name()) {
			t.Errorf("no page of docs/ names the command %s", cmd.Name())
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden && !strings.Contains(manuals, "--"+flag.Name) {
				t.Errorf("no page of docs/ names %s --%s", cmd.Name(), flag.Name)
			}
		})
	}
}
