//go:build !linux

package gate

import "errors"

// Open fails, since only Linux can take a command's network away.
func (Config) Open(string) (shut func(), err error) { return nil, errors.ErrUnsupported }
