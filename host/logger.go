package host

import (
	"fmt"
	"io"
	"log/slog"

	"example.com/runhost/harness/secret"
	"example.com/runhost/host/internal/spool"
	"example.com/runhost/protocol"
)

// Past this backlog log lines are dropped, since nobody reads them.
const maxLogBacklog = 512 << 10

// logger masks what it logs, and never blocks on a stderr that nobody reads.
type logger struct {
	*slog.Logger
	spool *spool.Spool
}

func newLogger(cfg Config, spec protocol.Spec, mask *secret.Masker) *logger {
	out := cfg.Log
	if out == nil {
		out = io.Discard
	}
	l := &logger{spool: spool.New(out, cfg.StateDir, maxLogBacklog)}
	l.Logger = slog.New(slog.NewTextHandler(l.spool, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindAny {
				attr.Value = slog.StringValue(mask.Text(fmt.Sprint(attr.Value.Any())))
			}
			return attr
		},
	})).With("attempt", spec.AttemptID)
	if spec.Repository != "" {
		l.Logger = l.With("repository", spec.Repository)
	}
	return l
}

func (l *logger) close(u *urgency) {
	ctx, stop := u.limit(logLimit)
	defer stop()
	_ = l.spool.Close(ctx, nil) // there is nowhere left to report it
}
