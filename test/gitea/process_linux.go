package gitea

import "syscall"

// dieWithParent ends the server also when a panic or a timeout skips the test's cleanup.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
