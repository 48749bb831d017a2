// Package remote owns commands on other machines. It uses the system's ssh, so
// that the user's configuration, agent and known hosts all apply.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proc"
)

// Host is a machine that ssh can reach without a prompt.
type Host struct {
	Runner  proc.Runner
	Target  string   // [user@]host, an ssh_config alias or ssh://user@host:port
	Options []string // further arguments for ssh
	Root    bool     // run scripts as root, through sudo if the account is another
	Hint    string   // what to do if ssh fails, when it is not the user's own ssh setup
}

// Script is fixed shell text. Values reach it as "$1", "$2" and standard
// input, and never as part of Text.
type Script struct{ Name, Text string }

// Exit statuses that are not a script's own.
const (
	noSudo    = 213
	sshFailed = 255
)

// asRoot runs its arguments as root. sudo would drop SSH_CONNECTION, which
// tells a script at which address the machine was reached.
const asRoot = `[ "$(id -u)" != 0 ] || { unset SUDO_USER; exec "$@"; }
sudo -n true || exit 213
exec sudo -n env "SSH_CONNECTION=$SSH_CONNECTION" "$@"`

// Run runs a script with sh and returns its output. Secrets go in stdin.
func (h Host) Run(ctx context.Context, script Script, stdin io.Reader, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	err := h.Runner(ctx, h.command(script.words(args), stdin, &stdout, &stderr))
	return stdout.Bytes(), h.explain(ctx, script, err, stderr.String())
}

func (s Script) words(args []string) []string {
	return append([]string{"sh", "-ec", s.Text, "snowiz-" + s.Name}, args...)
}

func (h Host) command(words []string, stdin io.Reader, stdout, stderr io.Writer) proc.Command {
	if h.Root {
		words = append([]string{"sh", "-c", asRoot, "as-root"}, words...)
	}
	for i, word := range words {
		words[i] = Quote(word)
	}
	return proc.Command{Path: "ssh", Args: append(h.arguments(), strings.Join(words, " ")), Stdin: stdin, Stdout: stdout, Stderr: stderr}
}

func (h Host) arguments() []string {
	always := []string{"-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10", "-o", "ServerAliveInterval=15"}
	return slices.Concat(always, h.Options, []string{"--", h.Target})
}

// explain describes the failure of a script, given the last output of the script or of ssh.
func (h Host) explain(ctx context.Context, script Script, err error, output string) error {
	output = strings.TrimSpace(strings.ReplaceAll(output, "\r", ""))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s on %s: %w", script.Name, h.Target, ctx.Err())
	case errors.Is(err, exec.ErrNotFound):
		return engine.Failed("reach %s: there is no ssh program on this workstation", h.Target).WithHint("install the OpenSSH client")
	case proc.ExitCode(err) == sshFailed:
		return h.unreachable(output)
	case h.Root && proc.ExitCode(err) == noSudo:
		return engine.Refused("become root on %s: %s", h.Target, output).
			WithHint("log in as root, or let the account use sudo without a password (NOPASSWD in /etc/sudoers.d)")
	case output == "":
		return fmt.Errorf("%s on %s: %w", script.Name, h.Target, err)
	}
	return fmt.Errorf("%s on %s: %s (%w)", script.Name, h.Target, output, err)
}

func (h Host) unreachable(output string) error {
	if output == "" {
		output = "the connection closed" // a shared connection ends without a message
	}
	problem := engine.Failed("ssh to %s: %s", h.Target, output).
		WithHint("`ssh %s true` must work without a prompt: accept the host's key once, and load your key with ssh-add", h.Target)
	if h.Hint != "" {
		problem.Hint = h.Hint
	}
	mentions := func(sign string) bool { return strings.Contains(strings.ToLower(output), sign) }
	if slices.ContainsFunc([]string{"connection reset", "connection closed", "closed by remote host", "broken pipe", "not responding"}, mentions) {
		return engine.Transient(problem)
	}
	return problem
}
