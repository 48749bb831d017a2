package kubeadm

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"snowiz/internal/remote"
)

// Report is the state of a machine, as Inspect found it.
type Report struct {
	System, Arch   string // as Go names them: linux, amd64
	Hostname, FQDN string
	Account        string // the one that ssh logs in to
	Cores          int
	Memory, Disk   int64        // bytes: in all, and free under /var/lib
	Addresses      []netip.Addr // the one that ssh reached comes first
	Interfaces     []Interface  // with IPv4 addresses
	Booted         time.Time    // by its own clock
	Systemd        bool
	CgroupV1       bool

	Owner   Owner  // zero without a marker
	Cluster string // what shows that a cluster is there, or empty

	KernelWork []string          // what PrepareKernel has yet to do
	Programs   map[string]string // the versions of kubeadm, kubelet and kubectl, with no "v"
	Missing    []string          // what InstallContainerd has yet to install
	PluginDirs []string          // where containerd looks for CNI plugins, or will once it is installed

	Containerd, CRI, SystemdCgroup bool // it answers, serves Kubernetes, and leaves cgroups to systemd

	Kubelet     bool // it runs
	Unfinalized bool // its kubeconfig does not yet follow its rotating certificate
	UserConfig  bool // Account has the cluster's kubeconfig, and nobody else can read it

	Keepalived, ForeignKeepalived bool // it runs, with our configuration or with another

	routes       []string          // ours that are in force, as "RANGE ADDRESS"
	files        map[string]string // digests by path
	certificates map[string]*x509.Certificate
}

// Interface is one address of a network card.
type Interface struct {
	Name    string
	Address netip.Prefix
}

// InterfaceOn returns the card in whose subnet an address lies, or "".
func (r Report) InterfaceOn(address netip.Addr) string {
	for _, i := range r.Interfaces {
		if !i.Address.IsSingleIP() && i.Address.Contains(address) {
			return i.Name
		}
	}
	return ""
}

// Inspect looks at the machine, in one round trip.
func (n Node) Inspect(ctx context.Context, sysctls []string) (Report, error) {
	out, err := n.Host.Run(ctx, script("inspect"), nil, append([]string{remote.LockFile}, sysctls...)...)
	if err != nil {
		return Report{}, err
	}
	report := parseReport(string(out))
	if report.System == "" {
		return report, fmt.Errorf("inspect %s: the account's shell ran something else, and said %.200q", n.Host.Target, out)
	}
	return report, nil
}

// parseReport skips lines that it does not know: a login script may print some.
func parseReport(text string) Report {
	r := Report{Programs: map[string]string{}, files: map[string]string{}, certificates: map[string]*x509.Certificate{}}
	texts := map[string]*string{"hostname": &r.Hostname, "fqdn": &r.FQDN, "account": &r.Account, "cluster": &r.Cluster}
	lists := map[string]*[]string{"kernel": &r.KernelWork, "missing": &r.Missing, "cni-dir": &r.PluginDirs, "route": &r.routes}
	kibibytes := map[string]*int64{"memory": &r.Memory, "disk": &r.Disk}
	flags := map[string]*bool{
		"systemd": &r.Systemd, "containerd": &r.Containerd, "cri": &r.CRI, "systemd-cgroup": &r.SystemdCgroup,
		"kubelet": &r.Kubelet, "kubelet-unfinalized": &r.Unfinalized, "cgroup-v1": &r.CgroupV1,
		"keepalived": &r.Keepalived, "foreign-keepalived": &r.ForeignKeepalived,
	}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		first, rest, _ := strings.Cut(value, " ")
		switch {
		case texts[key] != nil:
			*texts[key] = value
		case lists[key] != nil:
			*lists[key] = append(*lists[key], value)
		case kibibytes[key] != nil:
			size, _ := strconv.ParseInt(value, 10, 64)
			*kibibytes[key] = size << 10
		case flags[key] != nil:
			*flags[key] = true
		case key == "system":
			r.System = strings.ToLower(value)
		case key == "arch":
			r.Arch = strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(value)
		case key == "cores":
			r.Cores, _ = strconv.Atoi(value)
		case key == "booted":
			seconds, _ := strconv.ParseInt(value, 10, 64)
			r.Booted = time.Unix(seconds, 0)
		case key == "address":
			if addr, err := netip.ParseAddr(value); err == nil && addr.IsGlobalUnicast() {
				r.Addresses = append(r.Addresses, addr.Unmap())
			}
		case key == "interface":
			if address, err := netip.ParsePrefix(first); err == nil {
				r.Interfaces = append(r.Interfaces, Interface{Name: rest, Address: address})
			}
		case key == "owner":
			r.Owner.Install = first
			r.Owner.Build, r.Owner.Domain, _ = strings.Cut(rest, " ")
		case key == "program":
			r.Programs[first] = strings.TrimPrefix(rest, "v")
		case key == "user-config":
			r.UserConfig = first == r.Account && rest == "600"
		case key == "file":
			r.files[strings.TrimSpace(rest)] = first
		case key == "certificate":
			data, _ := base64.StdEncoding.DecodeString(rest)
			r.certificates[first] = parseCertificate(data)
		}
	}
	return r
}

// parseCertificate returns nil for anything but a PEM certificate.
func parseCertificate(data []byte) *x509.Certificate {
	block, _ := pem.Decode(data)
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

// Has reports whether a file is there and not empty.
func (r Report) Has(path string) bool { return r.files[path] != "" }

// Holds reports whether a file has this content.
func (r Report) Holds(path string, content []byte) bool { return r.files[path] == Digest(content) }

// NodeName returns the machine's fully qualified name or, if it has none,
// HOST.node. and the cluster's DNS domain.
func (r Report) NodeName(dnsDomain string) string {
	for _, name := range []string{r.FQDN, r.Hostname} {
		name = strings.ToLower(strings.TrimSuffix(name, "."))
		if strings.Contains(name, ".") && !strings.HasPrefix(name, "localhost.") {
			return name
		}
	}
	host, _, _ := strings.Cut(strings.ToLower(r.Hostname), ".")
	return host + ".node." + dnsDomain
}
