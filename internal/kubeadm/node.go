// Package kubeadm owns a Kubernetes node that is reached over SSH: kubeadm's
// configuration, the scripts that run there, and the reading of their results.
package kubeadm

import (
	"bytes"
	"context"
	"embed"
	"io"
	"slices"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/tarball"
)

//go:embed scripts/*.sh
var scripts embed.FS

// libraries names the further shell functions that a script needs, beside those of common.sh.
var libraries = map[string]string{
	"containerd": "lib-packages", "keepalived": "lib-packages", "unjoin": "lib-packages", "kubelet": "lib-kubelet", "join": "lib-kubelet",
}

func script(name string) remote.Script {
	script := remote.Script{Name: name}
	for _, file := range slices.DeleteFunc([]string{"common", libraries[name], name}, func(file string) bool { return file == "" }) {
		text, err := scripts.ReadFile("scripts/" + file + ".sh")
		if err != nil {
			panic(err)
		}
		script.Text += string(text)
	}
	return script
}

// Owner is the marker that snowiz leaves on a machine before it changes anything.
type Owner struct{ Install, Build, Domain string }

func (o Owner) String() string { return o.Install + " " + o.Build + " " + o.Domain }

// Node is a machine, as root. Every method that changes it first checks, on the
// machine, that it carries Owner's marker.
type Node struct {
	Host  remote.Host
	Owner Owner
	Log   *engine.Reporter
}

func (n Node) change(ctx context.Context, name string, stdin io.Reader, args ...string) error {
	return n.Host.Change(ctx, n.Log, script(name), stdin, append([]string{n.Owner.String()}, args...)...)
}

// AwaitFirstBoot returns when cloud-init has finished on a new machine.
func (n Node) AwaitFirstBoot(ctx context.Context) error {
	_, err := n.Host.Run(ctx, script("first-boot"), nil)
	return err
}

// Claim leaves the marker, unless the machine has a cluster already.
func (n Node) Claim(ctx context.Context) error { return n.change(ctx, "claim", nil) }

// Reset removes the cluster and the marker.
func (n Node) Reset(ctx context.Context) error { return n.change(ctx, "reset", nil) }

// Sysctls returns the kernel settings, as paths under /proc/sys, that must be on.
func Sysctls(ipv6 bool) []string {
	keys := []string{"net/ipv4/ip_forward", "net/bridge/bridge-nf-call-iptables"}
	if ipv6 {
		keys = append(keys, "net/ipv6/conf/all/forwarding", "net/bridge/bridge-nf-call-ip6tables")
	}
	return keys
}

// PrepareKernel loads the modules, turns the sysctls on and swap off.
func (n Node) PrepareKernel(ctx context.Context, sysctls []string) error {
	return n.change(ctx, "kernel", nil, sysctls...)
}

// InstallProgram puts a program in /usr/local/bin, if it arrives with this digest.
func (n Node) InstallProgram(ctx context.Context, name, sha256 string, program io.Reader) error {
	return n.change(ctx, "program", program, name, sha256)
}

// InstallContainerd installs and starts what is missing of containerd, iptables
// and the CNI plugins.
func (n Node) InstallContainerd(ctx context.Context, version, imageRepository string) error {
	return n.change(ctx, "containerd", nil, "v"+version, imageRepository)
}

// Configure replaces kubeadm's configuration, once kubeadm has accepted it.
func (n Node) Configure(ctx context.Context, c Config) error {
	// With kubeadm.yaml last, an archive that was cut short fails validation.
	return n.change(ctx, "configure", bytes.NewReader(tarball.Pack(c.files, time.Time{}, configName)))
}

// Preflight runs kubeadm's own checks and pulls the images, unless the cluster
// has already started.
func (n Node) Preflight(ctx context.Context) error { return n.change(ctx, "preflight", nil) }

// Run runs phases of `kubeadm init`. Success proves nothing: kubeadm exits 0
// from a phase that it does not know, or that kept an outdated file.
func (n Node) Run(ctx context.Context, phases ...string) error {
	return n.change(ctx, "phases", nil, phases...)
}

// Redo runs phases again whose files are missing or wrong. It removes what is left
// of those files first, since kubeadm would keep them or fail on them.
func (n Node) Redo(ctx context.Context, seen Report, phases []Phase) error {
	if len(phases) == 0 {
		return nil
	}
	var leftovers []string
	for _, p := range phases {
		for _, file := range p.Files {
			leftovers = append(leftovers, file, seen.files[file])
		}
	}
	if err := n.change(ctx, "discard", nil, leftovers...); err != nil {
		return err
	}
	return n.Run(ctx, Names(phases)...)
}

// StartKubelet starts or restarts the kubelet, through systemd if command is empty.
func (n Node) StartKubelet(ctx context.Context, command string) error {
	return n.change(ctx, "kubelet", strings.NewReader(command))
}

// WriteBridge writes the configuration of the default pod network.
func (n Node) WriteBridge(ctx context.Context, config []byte) error {
	return n.change(ctx, "write", bytes.NewReader(config), BridgeFile, Digest(config))
}

// AdminConfig returns the administrator's kubeconfig.
func (n Node) AdminConfig(ctx context.Context) ([]byte, error) {
	return n.Host.Run(ctx, script("admin-config"), nil, n.Owner.String())
}

// InstallUserConfig gives the SSH account its ~/.kube/config.
func (n Node) InstallUserConfig(ctx context.Context) error { return n.change(ctx, "user-config", nil) }
