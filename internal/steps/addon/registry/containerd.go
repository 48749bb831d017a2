package registry

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/remote"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
)

// Node is a machine whose containerd pulls from the standalone registry.
type Node struct {
	cluster.Node
	// Connect returns a root shell on it.
	Connect func() (remote.Host, error)
	// RequireMarker returns an error unless it carries this cluster's marker.
	RequireMarker func(context.Context) error
	// ToReset lists what destroy resets on it, which is nothing if the cluster is
	// not there. It is nil for a VM, which destroy deletes with all its files.
	ToReset func(context.Context) ([]string, error)
}

// trustHeader starts each hosts.toml that snowiz wrote, and may therefore remove.
const trustHeader = "# Written by snowiz for the cluster registry."

// nodeTrust is containerd's configuration for the registry. It reads these files
// on every pull, so it needs no restart.
type nodeTrust struct {
	hosts    []string // each HOST:PORT that may start an image's name
	ca, toml []byte
}

// newNodeTrust points every name at the Service's address, since the node does
// not resolve Service names. The login is in there so that pods of any namespace can pull.
func (s Standalone) newNodeTrust(addresses []string, trusted pki.Bundle, login login) nodeTrust {
	port := strconv.Itoa(servicePort)
	name := ca.ServiceName(s.Certificate())
	trust := nodeTrust{hosts: []string{s.host()}, ca: trusted.PEM()}
	for _, host := range append([]string{name, name + "." + s.Cluster.Answers.Kubernetes.DNSDomain}, addresses...) {
		trust.hosts = append(trust.hosts, net.JoinHostPort(host, port))
	}
	trust.toml = fmt.Appendf(nil, `%s
server = %[2]q

[host.%[2]q]
  capabilities = ["pull", "resolve"]
  ca = "ca.crt"
  [host.%[2]q.header]
    Authorization = %[3]q
`, trustHeader, "https://"+net.JoinHostPort(addresses[0], port), login.authorization())
	return trust
}

// listing returns the lines that readTrustScript prints on a node that has it.
func (t nodeTrust) listing() []string {
	var lines []string
	for _, host := range t.hosts {
		lines = append(lines, fmt.Sprintf("%s %x", host, sha256.Sum256(slices.Concat(t.toml, t.ca))))
	}
	return lines
}

const readTrustScript = `
containerd config dump 2>/dev/null | grep -q 'config_path.*/etc/containerd/certs.d' || echo unread
for dir in /etc/containerd/certs.d/*; do
  grep -qsxF "$1" "$dir/hosts.toml" || continue
  echo "${dir##*/} $(cat "$dir/hosts.toml" "$dir/ca.crt" 2>/dev/null | sha256sum | cut -c1-64)"
done`

const writeTrustScript = `
mark=$1; shift
read -r ca; read -r toml
umask 077
put() { printf %s "$1" | base64 -d >"$2.new"; mv "$2.new" "$2"; }
for host; do
  dir=/etc/containerd/certs.d/$host
  mkdir -p "$dir"; put "$ca" "$dir/ca.crt"; put "$toml" "$dir/hosts.toml"
done
for dir in /etc/containerd/certs.d/*; do
  case " $* " in *" ${dir##*/} "*) continue; esac
  if grep -qsxF "$mark" "$dir/hosts.toml"; then rm -f "$dir/ca.crt" "$dir/hosts.toml"; rmdir "$dir" || true; fi
done`

func (s Standalone) ensureNodeTrust(ctx context.Context, r *addon.Reconciler, service *kube.Service, trusted pki.Bundle, login login) error {
	if service == nil || len(service.Addresses()) == 0 {
		return engine.Failed("the registry's Service has no address")
	}
	trust := s.newNodeTrust(service.Addresses(), trusted, login)
	for _, node := range s.joinedNodes() {
		if err := node.ensureTrust(ctx, r, trust); err != nil {
			return err
		}
	}
	return nil
}

func (s Standalone) joinedNodes() []Node {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n Node) bool { return !n.First && !n.Phase().Installed() })
}

func (n Node) ensureTrust(ctx context.Context, r *addon.Reconciler, trust nodeTrust) error {
	host, err := n.Connect()
	if err != nil {
		return err
	}
	out, err := host.Run(ctx, remote.Script{Name: "read-registry-trust", Text: readTrustScript}, nil, trustHeader)
	if err != nil {
		return err
	}
	listing, unread := strings.CutPrefix(string(out), "unread\n")
	if unread {
		r.Warn(`set the CRI registry's config_path to "/etc/containerd/certs.d" in /etc/containerd/config.toml, and restart containerd`,
			"containerd on %s does not read /etc/containerd/certs.d, so pods cannot pull from the registry", n.Name)
	}
	found := strings.Split(strings.TrimSpace(listing), "\n")
	if slices.Equal(slices.Sorted(slices.Values(found)), slices.Sorted(slices.Values(trust.listing()))) {
		return nil
	}
	return r.Change("have containerd on "+n.Name+" trust the CA", func() error { return n.writeTrust(ctx, r.Report, trust) })
}

// writeTrust also removes what snowiz wrote for names that are no longer wanted.
func (n Node) writeTrust(ctx context.Context, r *engine.Reporter, t nodeTrust) error {
	// `certs rotate` comes here without the steps that check the machine.
	if err := n.RequireMarker(ctx); err != nil {
		return err
	}
	host, err := n.Connect()
	if err != nil {
		return err
	}
	files := base64.StdEncoding.EncodeToString(t.ca) + "\n" + base64.StdEncoding.EncodeToString(t.toml) + "\n"
	script := remote.Script{Name: "write-registry-trust", Text: writeTrustScript}
	return host.Change(ctx, r, script, strings.NewReader(files), append([]string{trustHeader}, t.hosts...)...)
}

// withUndo lets destroy take the trust and the login off a node that outlives the cluster.
func (s Standalone) withUndo(step engine.Step) engine.Step {
	first := s.Nodes[0] // the reset of any other node removes those files too
	if first.ToReset == nil {
		return step
	}
	owns := func(ctx context.Context) ([]string, error) {
		if owned, err := first.ToReset(ctx); len(owned) == 0 || !Deployed(s.Cluster) {
			return nil, err
		}
		return []string{"remove the registry's CA and login from containerd; any images in " + imageFolder + " stay"}, nil
	}
	step.Owns = owns
	step.Undo = func(ctx context.Context, r *engine.Reporter) error {
		if owned, err := owns(ctx); len(owned) == 0 {
			return err
		}
		return first.writeTrust(ctx, r, nodeTrust{})
	}
	return step
}
