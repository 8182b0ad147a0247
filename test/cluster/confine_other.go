//go:build !unix

package cluster

import (
	"errors"
	"os/exec"
)

func (p *Controller) confine(*exec.Cmd, bool) error {
	return errors.New("a controller under test needs Unix signals and process groups")
}

// Lingers is false, since no controller starts here.
func (p *Controller) Lingers() bool { return false }
