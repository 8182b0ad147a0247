package gitrepo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"renderplan.dev/renderplan/internal/base/egress"
	"renderplan.dev/renderplan/internal/base/fault"
	"renderplan.dev/renderplan/internal/base/giturl"
)

// insteadOf reads the user's url.<base>.insteadOf settings, and returns the base for each prefix.
func insteadOf() map[string]string {
	bases := map[string]string{}
	out, _ := exec.Command("git", "config", "--null", "--get-regexp", `^url\..*\.insteadof$`).Output() // It fails if there are none.
	for setting := range strings.SplitSeq(string(out), "\x00") {
		if key, prefix, ok := strings.Cut(setting, "\n"); ok && bases[normalPrefix(prefix)] == "" {
			bases[normalPrefix(prefix)] = strings.TrimSuffix(strings.TrimPrefix(key, "url."), ".insteadof")
		}
	}
	return bases
}

// normalPrefix spells the beginning of a URL as giturl does, which forgets a host's case and a default port.
func normalPrefix(prefix string) string {
	u, err := giturl.Parse(prefix + "x")
	if name, _ := u.Login(); err != nil || u.IsHTTP() && name != "" || strings.HasSuffix(prefix, ":") && strings.Contains(prefix, "://") {
		return prefix
	}
	return strings.TrimSuffix(u.String(), "x")
}

// rewrite applies the longest matching insteadOf. Credentials that a plan names stay with the URL that it names.
func (c *Client) rewrite(remote Remote) (Remote, error) {
	if name, _ := remote.URL.Login(); !c.options.UserCredentials || remote.Secret != nil || remote.URL.IsHTTP() && name != "" {
		return remote, nil
	}
	text, longest := remote.URL.String(), ""
	for prefix := range c.insteadOf() {
		if strings.HasPrefix(text, prefix) && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	if longest == "" {
		return remote, nil
	}
	if text = c.insteadOf()[longest] + text[len(longest):]; filepath.IsAbs(text) {
		text = "file:///" + strings.TrimPrefix(filepath.ToSlash(text), "/")
	}
	var err error
	if remote.URL, err = giturl.Parse(text); err != nil {
		return remote, fault.New(fault.InvalidPlan, "after url.*.insteadOf of your Git configuration, %w", err)
	}
	return remote, nil
}

func sshConfig() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(home, ".ssh", "config")
}

// userSSH returns the command line of the user's ssh program, which alone knows all of ~/.ssh/config.
// It returns nil if there is no such program, or if there is no such file and an agent has the keys.
func userSSH() []string {
	config, command := sshConfig(), []string{"ssh", "-o", "BatchMode=yes", "-o", "SendEnv=GIT_PROTOCOL"}
	_, noConfig := os.Stat(config)
	if _, err := exec.LookPath("ssh"); err != nil || noConfig != nil && os.Getenv("SSH_AUTH_SOCK") != "" {
		return nil
	}
	// ssh takes the home directory from the account, not from $HOME.
	if account, err := user.Current(); noConfig == nil && (err != nil || filepath.Join(account.HomeDir, ".ssh", "config") != config) {
		command = append(command, "-F", config)
	}
	return command
}

// plainUser keeps a URL, which a kustomization may have given, from reaching the shell of a ProxyCommand.
var plainUser = regexp.MustCompile(`^(\w[\w.@+-]*)?$`)

// sshProgram starts services through the ssh program. The policy applies to the host that its configuration leads to.
func sshProgram(command []string, u giturl.URL, policy egress.Policy) func(context.Context, service) (*process, error) {
	return func(ctx context.Context, s service) (*process, error) {
		args := append([]string{}, command[1:]...)
		name, _ := u.Login()
		if !plainUser.MatchString(name) {
			return nil, fault.New(fault.InvalidPlan, "the user of an SSH URL may have only letters, digits and ._@+-")
		}
		if name != "" {
			args = append(args, "-l", name)
		}
		if u.Port != "" {
			args = append(args, "-p", u.Port)
		}
		var said serverMessage
		query := func(config string, more ...string) (map[string]string, error) {
			cmd := exec.CommandContext(ctx, command[0], slices.Concat(args, more, []string{"-T", "-G", "--", u.Host})...)
			cmd.Stdin, cmd.Stderr = strings.NewReader(config), &said
			out, err := cmd.Output()
			return keyValues(string(out), " "), err
		}
		settings, err := query("")
		if err != nil {
			return nil, fault.New(fault.InvalidReference, "ssh cannot read its configuration%s", said.suffix())
		}
		if err := policy.Check(settings["hostname"], settings["port"]); err != nil {
			return nil, err
		}
		if account, err := user.Current(); err == nil && name == "" && settings["user"] == account.Username {
			// That is ssh's default, where ours is git, or else it is what User says. Of two settings ssh takes the first.
			again, _ := query(fmt.Sprintf("Include %q /etc/ssh/ssh_config\nUser git\n", sshConfig()), "-F", "/dev/stdin")
			args = append(args, "-l", cmp.Or(again["user"], "git"))
		}
		return startProgram(ctx, s, command[0], append(args, "--", u.Host, remoteCommand(s, u))...)
	}
}

// keyValues reads a program's output of one setting a line.
func keyValues(text, separator string) map[string]string {
	settings := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), separator)
		settings[key] = value
	}
	return settings
}
