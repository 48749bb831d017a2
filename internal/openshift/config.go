package openshift

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/secret"
)

// The installer's two input files.
const (
	InstallConfigFile = "install-config.yaml"
	AgentConfigFile   = "agent-config.yaml"
)

// Config is all that goes into a cluster's image.
type Config struct {
	Name, BaseDomain string
	PullSecret       secret.Value
	SSHKeys          []string

	Machine, Pods, Services []netip.Prefix
	HostPrefix              int // of the IPv4 pod range

	HTTPProxy, HTTPSProxy secret.Value
	NoProxy               []string
	Mirrors               []Mirror
	TrustBundle           []byte
	BaselineCapability    string
	Capabilities          []string

	// Hosts are the nodes. The first is a control plane, and the rendezvous host.
	Hosts []Host
	NTP   []string
	// APIAddress and IngressAddress are shared by three control planes, and unset with one.
	APIAddress, IngressAddress netip.Addr

	Minimal          bool
	BootArtifactsURL string
	Manifests        map[string][]byte
}

// Host is one node, which an image tells from the others by its MAC.
type Host struct {
	Hostname, MAC, DiskSerial string
	Worker                    bool

	Address         netip.Prefix
	DHCP, DualStack bool
	Gateway         netip.Addr
	Nameservers     []netip.Addr
	SearchDomains   []string
	NMState         []byte // replaces Gateway, Nameservers and SearchDomains
	Card            string // the name by which NMState calls the VM's network card
}

func (h Host) role() string {
	if h.Worker {
		return "worker"
	}
	return "master"
}

// Mirror redirects the images under Source.
type Mirror struct {
	Source  string   `yaml:"source"`
	Mirrors []string `yaml:"mirrors"`
}

// quoted is text that is always written in quotes. The installer reads YAML
// 1.1, where a bare 52:54:00:00:00:50 is a number and a bare "no" a boolean.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

type metadata struct {
	Name quoted `yaml:"name"`
}

type machinePool struct {
	Name         string `yaml:"name"`
	Replicas     int    `yaml:"replicas"`
	Architecture string `yaml:"architecture"`
}

type cidr struct {
	CIDR       string `yaml:"cidr"`
	HostPrefix int    `yaml:"hostPrefix,omitempty"`
}

// baremetal is the platform on which the nodes themselves hold the shared addresses.
type baremetal struct {
	API     []string `yaml:"apiVIPs"`
	Ingress []string `yaml:"ingressVIPs"`
}

type installConfig struct {
	APIVersion   string        `yaml:"apiVersion"`
	Metadata     metadata      `yaml:"metadata"`
	BaseDomain   quoted        `yaml:"baseDomain"`
	ControlPlane machinePool   `yaml:"controlPlane"`
	Compute      []machinePool `yaml:"compute"`
	Platform     struct {
		None      *struct{}  `yaml:"none,omitempty"`
		Baremetal *baremetal `yaml:"baremetal,omitempty"`
	} `yaml:"platform"`
	Networking struct {
		Type     string   `yaml:"networkType"`
		Machine  []cidr   `yaml:"machineNetwork"`
		Pods     []cidr   `yaml:"clusterNetwork"`
		Services []string `yaml:"serviceNetwork"`
	} `yaml:"networking"`
	Proxy struct {
		HTTP    string `yaml:"httpProxy,omitempty"`
		HTTPS   string `yaml:"httpsProxy,omitempty"`
		NoProxy string `yaml:"noProxy,omitempty"`
	} `yaml:"proxy,omitempty"`
	Mirrors      []Mirror `yaml:"imageDigestSources,omitempty"`
	TrustBundle  string   `yaml:"additionalTrustBundle,omitempty"`
	TrustPolicy  string   `yaml:"additionalTrustBundlePolicy,omitempty"`
	Capabilities struct {
		Baseline   string   `yaml:"baselineCapabilitySet,omitempty"`
		Additional []string `yaml:"additionalEnabledCapabilities,omitempty"`
	} `yaml:"capabilities,omitempty"`
	PullSecret string `yaml:"pullSecret"`
	SSHKey     string `yaml:"sshKey,omitempty"`
}

func (c Config) installConfig() installConfig {
	replicas := map[string]int{}
	for _, h := range c.Hosts {
		replicas[h.role()]++
	}
	ic := installConfig{
		APIVersion: "v1", Metadata: metadata{quoted(c.Name)}, BaseDomain: quoted(c.BaseDomain),
		ControlPlane: machinePool{"master", replicas["master"], "amd64"}, Compute: []machinePool{{"worker", replicas["worker"], "amd64"}},
		Mirrors: c.Mirrors, TrustBundle: onlyPEM(c.TrustBundle),
		PullSecret: c.PullSecret.Reveal(), SSHKey: strings.Join(c.SSHKeys, "\n"),
	}
	if c.APIAddress.IsValid() {
		ic.Platform.Baremetal = &baremetal{[]string{c.APIAddress.String()}, []string{c.IngressAddress.String()}}
	} else {
		ic.Platform.None = &struct{}{}
	}
	ic.Networking.Type = "OVNKubernetes"
	for _, p := range c.Machine {
		ic.Networking.Machine = append(ic.Networking.Machine, cidr{CIDR: p.String()})
	}
	for _, p := range c.Pods {
		hostPrefix := c.HostPrefix
		if p.Addr().Is6() {
			hostPrefix = 64 // the only one that the installer takes
		}
		ic.Networking.Pods = append(ic.Networking.Pods, cidr{p.String(), hostPrefix})
	}
	for _, p := range c.Services {
		ic.Networking.Services = append(ic.Networking.Services, p.String())
	}
	ic.Proxy.HTTP, ic.Proxy.HTTPS, ic.Proxy.NoProxy = c.HTTPProxy.Reveal(), c.HTTPSProxy.Reveal(), strings.Join(c.NoProxy, ",")
	if ic.TrustBundle != "" {
		ic.TrustPolicy = "Always" // by default the bundle serves only the proxy
	}
	ic.Capabilities.Baseline, ic.Capabilities.Additional = c.BaselineCapability, c.Capabilities
	if len(c.Capabilities) > 0 && c.BaselineCapability == "" {
		ic.Capabilities.Baseline = "vCurrent" // the installer has no default once the section is there
	}
	return ic
}

type hostInterface struct {
	Name string `yaml:"name"`
	MAC  quoted `yaml:"macAddress"`
}

type host struct {
	Hostname   quoted          `yaml:"hostname"`
	Role       string          `yaml:"role,omitempty"`
	Interfaces []hostInterface `yaml:"interfaces"`
	Disk       struct {
		Serial quoted `yaml:"serialNumber"`
	} `yaml:"rootDeviceHints"`
	Network *yaml.Node `yaml:"networkConfig,omitempty"`
}

type agentConfig struct {
	APIVersion       string   `yaml:"apiVersion"`
	Kind             string   `yaml:"kind"`
	Metadata         metadata `yaml:"metadata"`
	RendezvousIP     string   `yaml:"rendezvousIP"`
	NTP              []string `yaml:"additionalNTPSources,omitempty"`
	Minimal          bool     `yaml:"minimalISO,omitempty"`
	BootArtifactsURL string   `yaml:"bootArtifactsBaseURL,omitempty"`
	Hosts            []host   `yaml:"hosts"`
}

// Files returns the installer's input, by path within its folder.
func (c Config) Files() (files map[string][]byte, err error) {
	hosts := make([]host, len(c.Hosts))
	for i, h := range c.Hosts {
		if hosts[i], err = h.entry(); err != nil {
			return nil, err
		}
		hosts[i].Role = h.role()
	}
	files = manifestFiles(c.Manifests)
	if files[InstallConfigFile], err = encode(c.installConfig()); err != nil {
		return nil, err
	}
	files[AgentConfigFile], err = encode(agentConfig{
		APIVersion: "v1beta1", Kind: "AgentConfig", Metadata: metadata{quoted(c.Name)}, RendezvousIP: c.Hosts[0].Address.Addr().String(),
		NTP: c.NTP, Minimal: c.Minimal, BootArtifactsURL: c.BootArtifactsURL, Hosts: hosts,
	})
	return files, err
}

func (h Host) entry() (host, error) {
	network, err := h.network()
	entry := host{Hostname: quoted(h.Hostname), Interfaces: []hostInterface{{cmp.Or(h.Card, nicLabel), quoted(h.MAC)}}, Network: network}
	entry.Disk.Serial = quoted(h.DiskSerial)
	return entry, err
}

func encode[T any](document T) ([]byte, error) {
	data, err := yaml.Dump(document, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		return nil, fmt.Errorf("write YAML: %w", err)
	}
	return data, nil
}
