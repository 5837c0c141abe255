package textfile_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/runhost/cmd/internal/textfile"
)

const clean = "a: é\nb: 😀\n"

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func save(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	t.Parallel()
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, content := range map[string]string{
		"clean":                clean,
		"mark and CRLF":        "\uFEFF" + crlf,
		"CR":                   strings.ReplaceAll(clean, "\n", "\r"),
		"CRLF converted twice": strings.ReplaceAll(crlf, "\n", "\r\n"),
		"PowerShell":           inUTF16("\uFEFF"+crlf, binary.LittleEndian),
		"big-endian":           inUTF16("\uFEFF"+clean, binary.BigEndian),
	} {
		if got, err := textfile.Read(save(t, content), int64(len(content))); err != nil || string(got) != clean {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestRefusalsNameTheFileAndTheCause(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"ok\ncaf\xe9\n":                     "line 2 is neither UTF-8 nor UTF-16",
		"ok\nb\x00=\x00":                    "line 2 holds a NUL byte",
		inUTF16(clean, binary.LittleEndian): "UTF-16 without a byte order mark",
		"\xFF\xFEa\x00b":                    "half a character",
		"\xFF\xFE\x00\x00a\x00\x00\x00":     "UTF-32",
		strings.Repeat("x", 1025):           "limit of 1 KiB",
	} {
		path := save(t, content)
		if _, err := textfile.Read(path, 1024); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
	if _, err := textfile.Read(filepath.Join(t.TempDir(), "absent"), 1); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", clean, "\uFEFFa\r\n", inUTF16("\uFEFF"+clean, binary.BigEndian), "\xFF\xFE\x00\xD8"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := textfile.Decode(data)
		if err != nil {
			return
		}
		if !utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00") {
			t.Fatalf("not clean text: %q", text)
		}
		if again, err := textfile.Decode(text); err != nil || !bytes.Equal(again, text) {
			t.Fatalf("%q became %q, %v", text, again, err)
		}
	})
}
