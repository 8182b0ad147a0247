package gitea

import "syscall"

// attributes end the server also when a panic or a timeout skips the test's cleanup, and keep it from running as root.
func attributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if isRoot() {
		attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attr
}
