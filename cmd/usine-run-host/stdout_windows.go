package main

import "os"

// reserveStdout returns standard output, and sends stray prints to standard error.
func reserveStdout() (*os.File, error) {
	private := os.Stdout
	os.Stdout = os.Stderr
	return private, nil
}

// awaitHangUp cannot tell on Windows, where the next frame's write finds out.
func awaitHangUp(*os.File) bool { return false }
