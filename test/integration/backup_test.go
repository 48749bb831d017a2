//go:build integration

package integration

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"snowiz/internal/answers"
	"snowiz/internal/cli"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/proc"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// startSSHD serves the host "vault" on loopback. The user's side is as people
// have it: an alias in their configuration, the key in an agent only, and a
// known_hosts file, which is returned empty beside the line that belongs in it.
func startSSHD(t *testing.T) (knownHosts, hostLine string) {
	dir, port := t.TempDir(), unusedPorts(t, 1)[0]
	must := func(program string, args ...string) {
		if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", program, err, out)
		}
	}
	serve := func(network, address, program string, args ...string) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		err := engine.Wait(t.Context(), nil, engine.Poll{Every: 100 * time.Millisecond, Limit: time.Minute}, func(context.Context) error {
			conn, err := net.Dial(network, address)
			if err == nil {
				_ = conn.Close()
			}
			return err
		})
		if err != nil {
			t.Fatalf("%s: %v", program, err)
		}
	}
	must("mkdir", "-p", "/run/sshd")
	must("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/host")
	must("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/id")
	serve("tcp", "127.0.0.1:"+port, "/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", dir+"/host", "-o", "ListenAddress=127.0.0.1:"+port, "-o", "PidFile=none",
		"-o", "AuthorizedKeysFile="+dir+"/id.pub", "-o", "StrictModes=no", "-o", "UsePAM=no", "-o", "PasswordAuthentication=no")
	serve("unix", dir+"/agent", "ssh-agent", "-D", "-a", dir+"/agent")
	t.Setenv("SSH_AUTH_SOCK", dir+"/agent")
	must("ssh-add", dir+"/id")

	// ssh finds ~/.ssh through the password file, so a wrapper points it at ours.
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"ssh":    fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", ssh, dir),
		"config": fmt.Sprintf("Host vault\nHostName 127.0.0.1\nPort %s\nIdentityFile none\nUserKnownHostsFile %s/known_hosts\n", port, dir),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	public, _ := os.ReadFile(dir + "/host.pub")
	return dir + "/known_hosts", "[127.0.0.1]:" + port + " " + string(public)
}

func TestBackupOverRealSSH(t *testing.T) {
	knownHosts, hostLine := startSSHD(t)
	dir := t.TempDir()
	binary, vault := filepath.Join(dir, "snowiz"), filepath.Join(dir, `it's $(a) "b" c`)
	if out, err := exec.Command("go", "build", "-o", binary, "snowiz/cmd/snowiz").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l, err := lab.Open(lab.Options{Dir: filepath.Join(dir, "lab"), Self: binary})
	check(err)
	defer l.Close()
	draft, resolved, problems := answers.Load(l.AnswersPath(), answers.SystemSources())
	check(problems.Err())
	resolved.Backup = answers.Backup{SSH: "vault", Dir: vault}
	folder, err := state.Store{Root: l.StateDir()}.Open("sno", "a test")
	check(err)
	defer folder.Close()

	// Everything is simulated except ssh.
	system := proc.Real(binary)
	world := cli.LabWorld(cluster.World{Self: binary, Run: system, Redactor: &secret.Redactor{}}, l, 0)
	simulated := world.Run
	world.Run = func(ctx context.Context, c proc.Command) error {
		if c.Path == "ssh" {
			return system(ctx, c)
		}
		return simulated(ctx, c)
	}
	in := steps.New(&cluster.Cluster{World: world, Answers: resolved, State: folder})
	check(in.EnsureIdentity())
	check(folder.WriteFile(state.AnswersFile, draft.Marshal()))
	var copies int
	install := func() error {
		return engine.Run(t.Context(), in.Steps(engine.SelectChecks(in.Checks(), nil, nil)), engine.NewStream(world.Redactor.Redact, func(e engine.Event) {
			if e.Kind == engine.KindStart && strings.HasSuffix(e.Step, stepid.Backup) {
				copies++
			}
		}), engine.Options{})
	}

	if err := install(); engine.ClassOf(err) != engine.ClassRefused || !strings.Contains(err.Error(), "Host key verification failed") {
		t.Fatalf("with an unknown host: %v", err)
	}
	check(os.WriteFile(knownHosts, []byte(hostLine), 0o600))
	check(install())
	check(install())
	if copies != 2 {
		t.Errorf("%d copies, want one before boot and one at the end", copies)
	}
	first := folder.Facts().Seal.Build + "-sno"
	check(folder.Update(func(f *state.Facts) { f.Unseal(f.Generation + 1) }))
	check(install())

	files := 0
	check(filepath.Walk(vault, func(path string, info fs.FileInfo, err error) error {
		if want := map[bool]fs.FileMode{true: 0o700, false: 0o600}[info.IsDir()]; info.Mode().Perm() != want {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
		if !info.IsDir() {
			files++
		}
		return err
	}))
	if _, err := os.Stat(filepath.Join(vault, first, "kubeadmin-password")); err != nil || files != 8 {
		t.Errorf("%d files, want four for each build; the first build's password: %v", files, err)
	}

	identity, err := age.GenerateX25519Identity()
	check(err)
	check(os.WriteFile(dir+"/key.txt", []byte(identity.String()), 0o600))
	resolved.Backup.Encrypted, resolved.Backup.Recipients, copies = true, []string{identity.Recipient().String()}, 0
	check(install())
	check(install())
	if left, err := os.ReadDir(filepath.Join(vault, folder.Facts().Seal.Build+"-sno")); copies != 1 || len(left) != 2 {
		t.Errorf("%d copies, want one; it left %v, want the encrypted archive and its manifest: %v", copies, left, err)
	}

	// Restoring needs no lab, so here the binary runs for real.
	if out, err := exec.Command(binary, "--state-dir", dir+"/laptop", "restore", "vault:"+vault, "--identity", dir+"/key.txt").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	want, err := in.Credential(state.Kubeconfig)
	check(err)
	if got, _ := os.ReadFile(filepath.Join(dir, "laptop/clusters/sno", state.BuildFile(folder.Facts().Seal.Build, state.Kubeconfig))); !bytes.Equal(got, want) {
		t.Error("the restored kubeconfig is not the newest build's")
	}
}
