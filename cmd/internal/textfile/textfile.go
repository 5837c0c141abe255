// Package textfile reads text files as people save them. Whatever an editor or PowerShell wrote, the
// result is UTF-8 with LF line endings and no byte order mark.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const advice = "save the file as UTF-8"

// Read returns the text of a file of at most limit bytes, as [Decode] does. Its errors name the file,
// and that of a missing one matches [os.ErrNotExist].
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadFrom(file, path, limit)
}

// ReadFrom is [Read] for a stream, which its errors call name.
func ReadFrom(r io.Reader, name string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", name, size(limit))
	}
	text, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// Decode takes UTF-8, or UTF-16 with a byte order mark, with any line endings. It refuses other
// encodings, since a guess could change a command or a key unnoticed. data is left as it is.
func Decode(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	// The decoder puts U+FFFD for an odd last byte, and reports no error.
	if stray := []byte("\uFFFD"); len(data)%2 != 0 && bytes.HasSuffix(text, stray) && !bytes.HasSuffix(data, stray) {
		return nil, errors.New("the UTF-16 text ends in half a character; " + advice)
	}
	text = unixLines(bytes.TrimLeft(text, "\uFEFF")) // a tool may add a mark to a file that has one
	number := 0
	for line := range bytes.Lines(text) {
		number++
		switch {
		case bytes.IndexByte(line, 0) >= 0:
			return nil, fmt.Errorf("line %d holds a NUL byte, so this is not text, or is UTF-32, or UTF-16 without a byte order mark; %s", number, advice)
		case !utf8.Valid(line):
			return nil, fmt.Errorf("line %d is neither UTF-8 nor UTF-16; %s", number, advice)
		}
	}
	return text, nil
}

func unixLines(text []byte) []byte {
	for _, ending := range []string{"\r\r\n", "\r\n", "\r"} { // the first is CRLF, converted twice
		text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
	}
	return text
}

func size(n int64) string {
	switch {
	case n%(1<<20) == 0:
		return fmt.Sprint(n>>20, " MiB")
	case n%(1<<10) == 0:
		return fmt.Sprint(n>>10, " KiB")
	}
	return fmt.Sprint(n, " bytes")
}
