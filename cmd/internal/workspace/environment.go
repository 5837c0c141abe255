package workspace

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/runhost/cmd/internal/option"
	"example.com/runhost/harness/proc"
	"example.com/runhost/internal/files"
)

const pythonPath = "PYTHONPATH"

// editableMapping finds a module and its path in the finder of an editable install.
var editableMapping = regexp.MustCompile(`['"]([\w.]+)['"][:,] *['"]([^'"]+)['"]`)

// Redirect returns the variables, as NAME=value, that make commands use the workspace's code where env
// would lead them to the user's own: search paths among the passed names, and Python's editable installs.
// If it finds an install that cannot be redirected, it returns the others with a [ChoiceError].
func (w Workspace) Redirect(env, passed []string) (pairs []string, err error) {
	if w.Isolation == None {
		return nil, nil
	}
	var imports []string
	for _, site := range w.sitePackages(env) {
		found, siteErr := w.editableImports(site)
		imports, err = append(imports, found...), cmp.Or(err, siteErr)
	}
	// PATH stays, since the host finds git and the agents on it.
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append([]string{pythonPath}, passed...)))) {
		var before []string
		if slices.Contains(passed, name) && strings.HasSuffix(name, "PATH") && name != "PATH" {
			before = filepath.SplitList(proc.Getenv(env, name))
		}
		after := slices.Clone(before)
		for i, dir := range after {
			if copied, ok := w.counterpart(dir); ok {
				after[i] = copied
			}
		}
		if name == pythonPath {
			after = append(after, slices.Compact(imports)...)
		}
		if !slices.Equal(before, after) {
			pairs = append(pairs, name+"="+strings.Join(after, string(filepath.ListSeparator)))
		}
	}
	return pairs, err
}

// sitePackages returns the folders of packages of each Python that a command in the workspace may run.
func (w Workspace) sitePackages(env []string) (sites []string) {
	prefixes := []string{proc.Getenv(env, "VIRTUAL_ENV"), proc.Getenv(env, "CONDA_PREFIX"), filepath.Join(proc.Getenv(env, "HOME"), ".local")}
	for _, dir := range filepath.SplitList(proc.Getenv(env, "PATH")) {
		prefixes = append(prefixes, filepath.Dir(dir))
	}
	for _, name := range w.Included {
		prefixes = append(prefixes, filepath.Join(w.Source, name))
	}
	for _, prefix := range slices.Compact(slices.Sorted(slices.Values(prefixes))) {
		for _, pattern := range []string{"lib/python*/*-packages", "Lib/site-packages"} {
			names, _ := fs.Glob(os.DirFS(prefix), pattern) // the patterns are well-formed
			for _, name := range names {
				sites = append(sites, filepath.Join(prefix, name))
			}
		}
	}
	return sites
}

// editableImports returns the folders of the workspace that Python must search before it follows a site's links to the user's code.
func (w Workspace) editableImports(site string) (imports []string, err error) {
	entries, _ := os.ReadDir(site) // Python could not read it either
	for _, entry := range entries {
		isList, isFinder := strings.HasSuffix(entry.Name(), ".pth"), strings.HasSuffix(entry.Name(), ".py") && strings.Contains(entry.Name(), "editable")
		if !isList && !isFinder {
			continue
		}
		file := filepath.Join(site, entry.Name())
		content, _ := os.ReadFile(file)
		if isList {
			for line := range strings.Lines(string(content)) {
				if copied, ok := w.counterpart(strings.TrimSpace(line)); ok {
					imports = append(imports, copied)
				}
			}
			continue
		}
		found, ok := w.finderImports(string(content))
		imports = append(imports, found...)
		if !ok {
			err = ChoiceError{option.Errorf("%s makes Python import the code in %s, so a check would test that and not the agent's; "+
				"deactivate that environment and make one in the workspace with %s, or use %s none", file, w.Source, option.Name("setup"), option.Name("isolation"))}
		}
	}
	return imports, err
}

// finderImports reads the source of an import hook. PYTHONPATH can outrank it only if it is asked
// last, and if each module that it maps has the name of its own file or folder.
func (w Workspace) finderImports(source string) (imports []string, ok bool) {
	ok = true
	for _, match := range editableMapping.FindAllStringSubmatch(source, -1) {
		copied, isCopied := w.counterpart(strings.ReplaceAll(match[2], `\\`, `\`))
		if !isCopied {
			continue
		}
		copied = strings.TrimSuffix(strings.TrimSuffix(filepath.ToSlash(copied), ".py"), "/__init__")
		dir, isNamedSo := strings.CutSuffix(copied, "/"+strings.ReplaceAll(match[1], ".", "/"))
		if _, inside := files.Within(w.Root, dir); isNamedSo && inside {
			imports = append(imports, filepath.FromSlash(dir))
		} else {
			ok = false
		}
	}
	namesSource := len(imports) > 0 || strings.Contains(source, w.Source+string(filepath.Separator))
	return imports, ok && (!namesSource || !strings.Contains(source, "meta_path.insert"))
}
