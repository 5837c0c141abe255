package deliver

import (
	"path/filepath"
	"strings"
	"testing"
)

func FuzzParsePatch(f *testing.F) {
	f.Add("diff --git a/x b/x\nindex 1..2 100644\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
	f.Add("diff --git \"a/\\303\\n\" \"b/\\303\\n\"\nold mode 100644\nnew mode 100755\n")
	f.Add("diff --git a/x b/y z\nsimilarity index 100%\nrename from x\nrename to y z\n")
	f.Add("diff --git a/x b/x\ndeleted file mode 100644\ndiff --git a/x b/x\nnew file mode 120000\n")
	f.Add("diff --git a/../x b/../x\n")
	f.Add("diff --git a/.GIT/config b/.GIT/config\n")
	f.Add("diff --git a/x b/x\n+" + strings.Repeat("x", maxHeaderLine-1) + "diff --git a/y b/y\n")
	f.Add("# Beside this patch, as ignored \"a b\" 000000 00 100644 12\n")
	f.Fuzz(func(t *testing.T, patch string) {
		files, err := parsePatch(strings.NewReader(patch))
		if err != nil {
			return
		}
		for _, file := range files {
			if file.beside == "" && (!strings.HasPrefix(patch[file.start:file.end], "diff --git ") || file.start > 0 && patch[file.start-1] != '\n') {
				t.Errorf("bytes %d to %d are not a file's part", file.start, file.end)
			}
			for _, name := range []string{file.from.path, file.to.path} {
				if name != "" && (!filepath.IsLocal(name) || strings.Contains("/"+strings.ToLower(name)+"/", "/.git/")) {
					t.Errorf("accepted %q", name)
				}
			}
		}
	})
}
