package journal

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

const blockSize = 256 << 10

// readLines yields each whole line between offset and size, with the offset of its end.
// A line over limit is yielded empty.
//
// Every read starts at the start of a line. A writer may replace a torn last line at any
// time, so its bytes must never be joined to those of a later read.
func readLines(file io.ReaderAt, offset, size int64, limit int, yield func(line string, end int64) error) error {
	var block []byte
	want, overlong := min(blockSize, limit), false
	for offset < size {
		if n := int(min(int64(want), size-offset)); n != len(block) {
			block = make([]byte, n)
		}
		n, err := file.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		whole := bytes.LastIndexByte(block[:n], '\n') + 1
		switch {
		case whole > 0:
			want = min(blockSize, limit)
		case n < want:
			return nil // the last line is not finished
		case want < limit:
			want = min(want*2, limit)
		default:
			offset, overlong = offset+int64(n), true
		}
		for line := range strings.Lines(string(block[:whole])) {
			offset += int64(len(line))
			if overlong {
				line, overlong = "", false
			}
			if err := yield(line, offset); err != nil {
				return err
			}
		}
	}
	return nil
}
