package sandbox

import (
	"context"
	"os"
	"time"
)

const probeTimeout = 30 * time.Second

// Probe confines a trial process, and returns the best means under which that could not harm a file
// in dir, a writable folder. It tries to close the network only if asked, which takes the kernel a while.
func Probe(ctx context.Context, dir string, network bool) (Means, error) {
	file, err := os.CreateTemp(dir, "trial-")
	if err != nil {
		return Means{}, err
	}
	file.Close()
	defer os.Remove(file.Name())
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return probe(ctx, network, file.Name()), ctx.Err() // a trial that was cut short must not pass for a machine without means
}
