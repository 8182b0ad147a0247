//go:build !linux

package gitea

import "syscall"

// dieWithParent has no counterpart outside Linux, where only the test's cleanup ends the server.
func dieWithParent() *syscall.SysProcAttr { return nil }
