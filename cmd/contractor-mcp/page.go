package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"example.com/runhost/cmd/internal/view"
	"example.com/runhost/internal/clip"
)

// pageSize keeps a reply from crowding a model's context.
const pageSize = 20_000

// page is a part of a text that may be too long for one reply.
type page struct {
	RunID      string `json:"runId"`
	Text       string `json:"text"`
	Truncated  bool   `json:"truncated" jsonschema:"The text goes on after this part."`
	NextOffset int    `json:"nextOffset,omitempty" jsonschema:"The offset argument that gives the next part."`
	TotalBytes int    `json:"totalBytes"`
	Path       string `json:"path,omitempty" jsonschema:"The file with the whole text."`
}

func (p page) text() string {
	text := p.Text
	if p.Truncated {
		text += fmt.Sprintf("\n[Cut here, of %d bytes.", p.TotalBytes)
		if p.Path != "" {
			text += " The whole is in " + p.Path + "."
		}
		if p.NextOffset > 0 {
			text += fmt.Sprintf(" Call again with offset %d for more.", p.NextOffset)
		}
		text += "]"
	}
	return text
}

// window is a writer that keeps a page's worth of what follows an offset, and counts the rest.
type window struct {
	offset, total int
	kept          []byte
}

func (w *window) Write(p []byte) (int, error) {
	rest := p[min(max(w.offset-w.total, 0), len(p)):]
	w.kept = append(w.kept, rest[:min(len(rest), pageSize+1-len(w.kept))]...)
	w.total += len(p)
	return len(p), nil
}

// page returns what was kept, safe to show and with nothing dropped. It ends with a line if it can.
func (w *window) page(runID, path string) page {
	kept := cut(w.kept, pageSize)
	for len(view.Reveal(string(kept))) > pageSize { // control characters are spelt out
		kept = cut(kept, len(kept)/2)
	}
	p := page{RunID: runID, Text: view.Reveal(string(kept)), TotalBytes: w.total, Path: path}
	if p.Truncated = len(kept) < len(w.kept); p.Truncated {
		p.NextOffset = w.offset + len(kept)
	}
	return p
}

// fitting returns as many of the first items as a list in a reply has room for.
func fitting[T any](items []T) []T {
	const mostItems, mostBytes = 50, pageSize / 4
	kept, size := []T{}, 0
	for _, item := range items[:min(len(items), mostItems)] {
		text, _ := json.Marshal(item) // if it cannot be, the whole reply fails
		if size += len(text); size > mostBytes {
			break
		}
		kept = append(kept, item)
	}
	return kept
}

// checkOffset refuses to pass off what lies beyond the end as an empty text.
func (w *window) checkOffset() error {
	if w.offset > w.total {
		return fmt.Errorf("offset %d lies past the end of the text, which has %d bytes; leave it out, or give a reply's nextOffset", w.offset, w.total)
	}
	return nil
}

// cut shortens text to at most limit bytes: after a line in the second half, or else between characters.
func cut(text []byte, limit int) []byte {
	if len(text) <= limit {
		return text
	}
	if end := bytes.LastIndexByte(text[:limit], '\n'); end >= limit/2 {
		return text[:end+1]
	}
	return clip.Head(text, limit)
}
