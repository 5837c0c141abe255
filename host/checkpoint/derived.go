package checkpoint

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/runhost/host/files"
)

// These say which of the files that git ignores are no work, because a tool makes them again.
// They never apply to a file that git does not ignore.
var (
	derivedDirs = files.Set(strings.Fields(`
		node_modules bower_components jspm_packages .yarn .pnpm-store vendor Pods Carthage deps .bundle elm-stuff
		.venv venv site-packages .eggs .tox .nox .hypothesis .ipynb_checkpoints .pixi .direnv .terraform
		.gradle .dart_tool .stack-work .build .next .nuxt .svelte-kit .angular .astro .turbo .vite .nyc_output .idea .vs
		build _build dist dist-newstyle target obj zig-out DerivedData CMakeFiles coverage htmlcov`))
	derivedSuffixes = strings.Fields(`
		.o .obj .a .lib .so .dylib .dll .exe .pdb .d .gch .class .pyc .pyo .elc .beam .rlib .tsbuildinfo
		.log .tmp .swp .pid .coverage .DS_Store cache`)
	// derivedMarks are files by which a cache, a Python environment or a build tree declares itself.
	derivedMarks = []string{"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt"}
	// programMagic opens an ELF or a Mach-O program, which seldom has a suffix.
	programMagic = [][]byte{[]byte("\x7fELF"), {0xcf, 0xfa, 0xed, 0xfe}}
)

func isDerivedName(dir string) bool {
	return derivedDirs[dir] || strings.HasSuffix(strings.TrimSuffix(dir, "__"), "cache") || strings.HasSuffix(dir, ".egg-info")
}

// isDerivedDir reports whether an ignored folder holds dependencies, a cache or a build.
func (s *Store) isDerivedDir(name string) bool {
	return isDerivedName(path.Base(name)) || slices.ContainsFunc(derivedMarks, func(mark string) bool {
		return files.Exists(filepath.Join(s.onDisk(name), mark))
	})
}

// isDerivedFile is isDerivedDir for an ignored file.
func (s *Store) isDerivedFile(name string) bool {
	if slices.ContainsFunc(derivedSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) ||
		slices.ContainsFunc(strings.Split(path.Dir(name), "/"), isDerivedName) {
		return true
	}
	if info, err := os.Lstat(s.onDisk(name)); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return false
	}
	file, err := os.Open(s.onDisk(name))
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, 4)
	_, _ = file.Read(magic) // a shorter file matches none
	return slices.ContainsFunc(programMagic, func(known []byte) bool { return bytes.Equal(known, magic) })
}
