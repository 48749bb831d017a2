package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"snowiz/internal/lab/debian"
	"snowiz/internal/lab/node"
	"snowiz/internal/proc"
)

// exitStatus is how a simulated program that is no process of its own failed.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprint("exit status ", int(e)) }
func (e exitStatus) ExitCode() int { return int(e) }

// simulateSSH stands in for ssh, towards the lab's Debian guests only.
func (l *Lab) simulateSSH(ctx context.Context, c proc.Command) error {
	if slices.Contains(c.Args, "-N") { // a shared connection
		<-ctx.Done()
		return ctx.Err()
	}
	result, err := l.callGuest(ctx, c)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		result = debian.Result{Exit: debian.SSHFailed, Stderr: err.Error() + "\n"}
	}
	_, _ = io.WriteString(c.Stdout, result.Stdout)
	_, _ = io.WriteString(c.Stderr, result.Stderr)
	if result.Exit != 0 {
		return exitStatus(result.Exit)
	}
	return nil
}

func (l *Lab) callGuest(ctx context.Context, c proc.Command) (result debian.Result, err error) {
	w, err := l.World()
	if err != nil || len(c.Args) < 2 {
		return result, fmt.Errorf("usage: ssh destination command (%w)", err)
	}
	var call debian.Call
	user, host, _ := strings.Cut(c.Args[len(c.Args)-2], "@")
	addr, _ := netip.ParseAddr(host)
	status, _ := node.At(w, l.settings.Fault, addr)
	switch {
	case !addr.IsValid():
		return result, errors.New("the demo reaches no host but the VM that it makes")
	case debian.SystemImage(status) == nil:
		return result, fmt.Errorf("ssh: connect to host %s port 22: No route to host", host)
	}
	if err := checkHostKey(c.Args, host+" simulated "+debian.HostKey(status)+"\n"); err != nil {
		return result, err
	}
	private, _ := os.ReadFile(sshOption(c.Args, "IdentityFile"))
	if key, err := ssh.ParsePrivateKey(private); err == nil {
		call.User, call.PublicKey = user, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key.PublicKey())))
	}
	if c.Stdin != nil {
		if call.Stdin, err = io.ReadAll(c.Stdin); err != nil {
			return result, err
		}
	}
	words := shellWords(c.Args[len(c.Args)-1])
	name := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "snowiz-") })
	if name < 0 {
		return result, errors.New("the demo's Debian has no shell")
	}
	call.Args = words[name+1:]
	return l.post(ctx, addr, strings.TrimPrefix(words[name], "snowiz-"), call)
}

// post sends a call through the tap, so that it is logged and can be disturbed like any request.
func (l *Lab) post(ctx context.Context, addr netip.Addr, script string, call debian.Call) (result debian.Result, err error) {
	local, err := l.servers.at(endpoint{"ssh", netip.AddrPortFrom(addr, 22)}, func() (runningServer, error) {
		return startHTTP(l.tap.Handler("ssh", &debian.Server{Store: l.store, Settings: l.settings, Key: l.keys.Node, Address: addr}), nil)
	})
	if err != nil {
		return result, err
	}
	body, _ := json.Marshal(call) // it holds only text and bytes
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+local+"/"+script, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	// As ssh's keep-alives do, the time limit ends a wait on a silent guest.
	transport := &http.Transport{DisableKeepAlives: true, ResponseHeaderTimeout: sshTimeout + l.settings.InstallTime}
	reply, err := transport.RoundTrip(request)
	if err == nil {
		defer reply.Body.Close()
		err = json.NewDecoder(reply.Body).Decode(&result)
	}
	if err != nil {
		return result, fmt.Errorf("connection closed by %s port 22", addr)
	}
	return result, nil
}

const sshTimeout = 15 * time.Second

func checkHostKey(args []string, line string) error {
	file := sshOption(args, "UserKnownHostsFile")
	known, _ := os.ReadFile(file)
	switch {
	case string(known) == line:
		return nil
	case len(known) == 0 && sshOption(args, "StrictHostKeyChecking") == "accept-new":
		return os.WriteFile(file, []byte(line), 0o644)
	}
	return errors.New("host key verification failed")
}

// sshOption returns the value of "-o NAME=VALUE".
func sshOption(args []string, name string) string {
	for _, arg := range args {
		if value, found := strings.CutPrefix(arg, name+"="); found {
			if path, err := strconv.Unquote(value); err == nil {
				return strings.ReplaceAll(path, "%%", "%")
			}
			return value
		}
	}
	return ""
}

var quotedWord = regexp.MustCompile(`(?:'[^']*'|\\')+`)

// shellWords splits a command whose every word is in single quotes.
func shellWords(command string) []string {
	words := quotedWord.FindAllString(command, -1)
	for i, word := range words {
		words[i] = strings.ReplaceAll(word[1:len(word)-1], `'\''`, "'")
	}
	return words
}
