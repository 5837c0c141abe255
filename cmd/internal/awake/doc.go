// Package awake keeps a supervisor running. Its agents are in sessions of their own, and would spend on without it.
package awake
