// Package answers owns what the user wants: the field table, the answers file,
// and the rules that the answers must keep. Package field has the machinery that
// the table drives.
package answers

import (
	"net/netip"
	"time"

	"snowiz/internal/secret"
)

// Distribution is the kind of cluster.
type Distribution string

// The distributions.
const (
	OpenShift  Distribution = "openshift"
	OKD        Distribution = "okd"
	Kubernetes Distribution = "kubernetes"
)

// Size is a number of bytes.
type Size int64

// Units of Size.
const (
	MiB Size = 1 << 20
	GiB Size = 1 << 30
)

// Answers are parsed, defaulted and resolved: referenced files and variables
// have been read. Fields are named as their keys are.
type Answers struct {
	Cluster      Cluster
	Node         Node
	Nodes        []NodeEntry
	Network      Network
	Proxy        Proxy
	Image        Image
	Proxmox      Proxmox
	VM           VM
	Host         Host
	Kubernetes   Kubeadm
	DNS          DNS
	Backup       Backup
	Tools        Tools
	Install      Install
	Registry     Registry
	PKI          PKI
	Certificates []Certificate
	TLS          TLS
	Storage      Storage
	Login        Login
	Operators    []Operator
	Manifests    []File // from files and folders

	unavailable      []string       // keys whose file or variable could not be read
	discardedSecrets []secret.Value // those of records that a mistake kept out of the Answers
}

// Cluster names the cluster and its release.
type Cluster struct {
	Name, BaseDomain string
	Distribution     Distribution
	Version          string       // a stream (4.20) or an exact release, with no "v" or channel
	versionOmitted   bool         // Version is only the default, which does not bind a cluster that exists
	PullSecret       secret.Value // compact JSON; OKD's placeholder if it needs none
	SSHKeys          []string     // authorized_keys lines
}

// Domain returns NAME.BASEDOMAIN.
func (c Cluster) Domain() string { return c.Name + "." + c.BaseDomain }

// Node is the machine's identity on the network.
type Node struct {
	Hostname      string       // may be empty: see Answers.NodeName
	Address       netip.Prefix // with the host bits; unset only for an existing host
	DHCP          bool         // Address is a reservation
	Gateway       netip.Addr
	Nameservers   []netip.Addr
	SearchDomains []string
	NTP           []string
	MAC           string // lower case with colons, or empty
	NMState       []byte // YAML that replaces the generated network configuration
}

// Network holds the cluster's own ranges, IPv4 first.
type Network struct {
	Machine    []netip.Prefix // by default the node's subnet
	Pods       []netip.Prefix
	HostPrefix int // of the IPv4 pod range
	Services   []netip.Prefix
	// APIAddress and IngressAddress are shared by three control planes, and unset with one.
	APIAddress, IngressAddress netip.Addr
}

// Proxy is the node's HTTP proxy. The URLs may hold a password.
type Proxy struct {
	HTTP, HTTPS secret.Value
	NoProxy     []string
}

// Image shapes the agent ISO.
type Image struct {
	Minimal            bool
	BootArtifactsURL   string
	Mirrors            []Mirror
	TrustBundle        []byte // PEM
	BaselineCapability string
	Capabilities       []string
	Manifests          []File // from the folder that image.manifests names
}

// Mirror redirects one image source.
type Mirror struct {
	Source  string
	Mirrors []string
}

// Endpoint is an HTTPS service and how to trust it.
type Endpoint struct {
	URL         string // scheme, host and any port; no path or final slash
	Fingerprint string // upper case with colons
	CA          []byte // PEM
}

// Proxmox says where the VM goes.
type Proxmox struct {
	Endpoint
	TokenID     string
	TokenSecret secret.Value
	Node        string
	Storage     string
	ISOStorage  string // also takes the cloud image of a Kubernetes VM
	Bridge      string
	VLAN        int // 0 is none
	Pool        string
}

// VM is the machine's hardware.
type VM struct {
	Name     string // by default the cluster's name
	Existing string // a VMID or a unique name
	Cores    int
	Memory   Size
	Disk     Size
	CPU      string // by default host
	OnBoot   bool
}

// Backup says where credentials are copied. An empty Dir is no backup.
type Backup struct {
	SSH string // [user@]host, an ssh_config alias or ssh://user@host:port; empty is this workstation
	Dir string
	// Encrypted is set whenever backup.recipients is given. Recipients, age or SSH
	// public keys, is empty all the same if one of them could not be read.
	Encrypted  bool
	Recipients []string
	// KeyFiles are where the private keys would lie, beside the .pub files that were named.
	KeyFiles []string
}

// Tools says where openshift-install and oc come from.
type Tools struct {
	URL                           string // stands in for the download address
	InstallerSHA256, ClientSHA256 string // of the archives
	Installer, Client             string // the user's own binaries
}

// Install bounds the wait.
type Install struct {
	StallTimeout time.Duration // give up after this long with no progress
}

// IsOpenShift reports whether the agent-based installer makes this cluster.
func (a *Answers) IsOpenShift() bool { return a.Cluster.Distribution != Kubernetes }

// UsesProxmox reports whether the machine is a Proxmox VM.
func (a *Answers) UsesProxmox() bool { return a.Host.SSH == "" }

// NodeName returns the host name that snowiz gives a VM: node.hostname, else
// the cluster's domain or, if that is too long for a host name, its name.
func (a *Answers) NodeName() string {
	if a.Node.Hostname != "" {
		return a.Node.Hostname
	}
	if len(a.Cluster.Domain()) > maxHostname {
		return a.Cluster.Name
	}
	return a.Cluster.Domain()
}
