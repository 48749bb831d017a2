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

// Config is all that goes into a single node's image.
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

	Hostname, MAC, DiskSerial string
	Address                   netip.Prefix
	DHCP                      bool
	Gateway                   netip.Addr
	Nameservers               []netip.Addr
	SearchDomains, NTP        []string
	NMState                   []byte // replaces Gateway, Nameservers and SearchDomains
	Card                      string // the name by which NMState calls the VM's network card

	Minimal          bool
	BootArtifactsURL string
	Manifests        map[string][]byte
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

type installConfig struct {
	APIVersion   string        `yaml:"apiVersion"`
	Metadata     metadata      `yaml:"metadata"`
	BaseDomain   quoted        `yaml:"baseDomain"`
	ControlPlane machinePool   `yaml:"controlPlane"`
	Compute      []machinePool `yaml:"compute"`
	Platform     struct {
		None struct{} `yaml:"none"`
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
	ic := installConfig{
		APIVersion: "v1", Metadata: metadata{quoted(c.Name)}, BaseDomain: quoted(c.BaseDomain),
		ControlPlane: machinePool{"master", 1, "amd64"}, Compute: []machinePool{{"worker", 0, "amd64"}},
		Mirrors: c.Mirrors, TrustBundle: onlyPEM(c.TrustBundle),
		PullSecret: c.PullSecret.Reveal(), SSHKey: strings.Join(c.SSHKeys, "\n"),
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
	Role       string          `yaml:"role"`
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
func (c Config) Files() (map[string][]byte, error) {
	network, err := c.network()
	if err != nil {
		return nil, err
	}
	node := host{Hostname: quoted(c.Hostname), Role: "master", Interfaces: []hostInterface{{cmp.Or(c.Card, nicLabel), quoted(c.MAC)}}, Network: network}
	node.Disk.Serial = quoted(c.DiskSerial)
	files := manifestFiles(c.Manifests)
	if files[InstallConfigFile], err = encode(c.installConfig()); err != nil {
		return nil, err
	}
	files[AgentConfigFile], err = encode(agentConfig{
		APIVersion: "v1beta1", Kind: "AgentConfig", Metadata: metadata{quoted(c.Name)}, RendezvousIP: c.Address.Addr().String(),
		NTP: c.NTP, Minimal: c.Minimal, BootArtifactsURL: c.BootArtifactsURL, Hosts: []host{node},
	})
	return files, err
}

func encode[T any](document T) ([]byte, error) {
	data, err := yaml.Dump(document, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		return nil, fmt.Errorf("write YAML: %w", err)
	}
	return data, nil
}
