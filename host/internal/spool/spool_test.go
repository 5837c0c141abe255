package spool_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"example.com/runhost/host/internal/spool"
)

func TestEverythingArrivesInOrderThroughMemoryAndDisk(t *testing.T) {
	dir := t.TempDir()
	r, w := io.Pipe()
	s := spool.New(w, dir, 1<<30)
	random := rand.NewChaCha8([32]byte{1})
	var want, got bytes.Buffer
	for round := range 5 {
		for range 40 {
			chunk := make([]byte, rand.New(random).IntN(100<<10))
			_, _ = random.Read(chunk)
			want.Write(chunk)
			if _, err := s.Write(chunk); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := io.CopyN(&got, r, int64(round)<<19); err != nil {
			t.Fatal(err)
		}
	}
	go func() { w.CloseWithError(s.Close(t.Context(), []byte("last"))) }()
	if _, err := got.ReadFrom(r); err != nil || !bytes.Equal(got.Bytes(), append(want.Bytes(), "last"...)) {
		t.Errorf("read %d of %d bytes, or other ones: %v", got.Len(), want.Len(), err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
}

func TestAFullSpoolRefusesWholeWritesButTakesTheLastWords(t *testing.T) {
	r, w := io.Pipe()
	s := spool.New(w, t.TempDir(), 10)
	if _, err := s.Write([]byte("12345678")); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Write([]byte("abc")); err == nil || !strings.Contains(err.Error(), "too far behind") {
		t.Errorf("got %v", err)
	}
	go func() { w.CloseWithError(s.Close(t.Context(), []byte(" failed"))) }()
	if got, err := io.ReadAll(r); err != nil || string(got) != "12345678 failed" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABrokenOrStalledDestinationIsReported(t *testing.T) {
	r, w := io.Pipe()
	stalled := spool.New(w, t.TempDir(), 10)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := stalled.Close(ctx, []byte("x")); err == nil {
		t.Error("Close succeeded although nothing was read")
	}

	r.Close()
	broken := spool.New(w, t.TempDir(), 10)
	_, _ = broken.Write([]byte("x"))
	<-broken.Stopped()
	if err := broken.Close(t.Context(), nil); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}
