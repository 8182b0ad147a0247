//go:build !linux

package gitea

import "syscall"

// attributes are empty outside Linux: only the test's cleanup ends the server, and root cannot run it.
func attributes() *syscall.SysProcAttr { return nil }
