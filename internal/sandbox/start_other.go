//go:build !linux && !darwin

package sandbox

import "context"

func probe(context.Context, bool, string) Means { return Means{} }
