//go:build unix

package cluster

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

const imageUser = 65532

// confine gives the controller a process group, which its workers join, and drops root if asked to.
func (p *Controller) confine(cmd *exec.Cmd, unprivileged bool) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if !unprivileged || os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: imageUser, Gid: imageUser}
	// The binary may be in a directory that only root can enter.
	binary, err := os.ReadFile(cmd.Path)
	if err != nil {
		return err
	}
	cmd.Path = filepath.Join(p.dir, "renderplan")
	cmd.Args[0] = cmd.Path
	// A child that is forked while the copy is open would make it "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return errors.Join(
		os.WriteFile(cmd.Path, binary, 0o755), //nolint:gosec // Another user runs it.
		os.Chmod(p.dir, 0o711),                //nolint:gosec // Another user enters it.
		os.Mkdir(p.CacheDir, 0o700),
		os.Chown(p.CacheDir, imageUser, imageUser),
		os.Chown(p.kubeconfig(), imageUser, imageUser),
	)
}

// Lingers reports whether the controller, or any worker of its, is still a process.
func (p *Controller) Lingers() bool { return syscall.Kill(-p.PID, 0) == nil }
