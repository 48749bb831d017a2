package installer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/lab/world"
)

type agentConfig struct {
	APIVersion, Kind     string
	Metadata             metadata
	RendezvousIP         string
	AdditionalNTPSources []string
	MinimalISO           bool
	BootArtifactsBaseURL string
	Hosts                []host
}

type host struct {
	Hostname, Role  string
	Interfaces      []struct{ Name, MACAddress string }
	RootDeviceHints struct {
		DeviceName, HCTL, Model, Vendor, SerialNumber, WWN string
		MinSizeGigabytes                                   int64
		Rotational                                         *bool
	}
	NetworkConfig map[string]any
}

// decode reads YAML as the installer does: by way of JSON, with no unknown key and no loose type.
func decode(data []byte, into any) error {
	var tree any
	if err := yaml.Unmarshal(data, &tree); err != nil {
		return fmt.Errorf("error converting YAML to JSON: %w", err)
	}
	data, err := json.Marshal(tree)
	if err != nil {
		return fmt.Errorf("error converting YAML to JSON: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("error unmarshaling JSON: while decoding JSON: %w", err)
	}
	return nil
}

func (c *agentConfig) validate(release world.Version, install *installConfig) error {
	var p problems
	hosts := validateHosts(c.Hosts, install.ControlPlane.replicas(), install.workers())
	_, err := netip.ParseAddr(c.RendezvousIP)
	p.require(c.APIVersion == "v1beta1" || c.APIVersion == "v1alpha1", "apiVersion", c.APIVersion, "unsupported version")
	p.require(c.RendezvousIP == "" || err == nil, "rendezvousIP", c.RendezvousIP, "is not a valid IP")
	for i, source := range c.AdditionalNTPSources {
		_, err := netip.ParseAddr(source)
		p.require(err == nil || dnsName.MatchString(source), fmt.Sprintf("AdditionalNTPSources[%d]", i), source, "NTP source is not a valid domain name nor a valid IP")
	}
	switch {
	case c.MinimalISO && !release.AtLeast(4, 18):
		return fmt.Errorf(`failed to unmarshal %s: json: unknown field "minimalISO"`, agentConfigName)
	case len(p) > 0:
		return fmt.Errorf("invalid Agent Config configuration: %s", p)
	case len(hosts) > 0:
		return fmt.Errorf("invalid Hosts configuration: %s", hosts)
	}
	return nil
}

// find looks for a program on the installer's PATH.
func (p *Program) find(name string) (string, error) {
	for _, dir := range filepath.SplitList(p.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", &exec.Error{Name: name, Err: exec.ErrNotFound}
}

// keyfiles runs "nmstatectl gc" on a host's network configuration.
func (p *Program) keyfiles(ctx context.Context, h host) ([][]string, error) {
	program, err := p.find("nmstatectl")
	if err != nil {
		return nil, fmt.Errorf("install nmstate package, %w", err)
	}
	state, err := yaml.Marshal(h.NetworkConfig)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(p.Getenv("TMPDIR"), "agent")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "host-config")
	if err := os.WriteFile(file, state, 0o600); err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	// The installer starts it by name, and a program may act on the name it was started under.
	cmd := exec.CommandContext(ctx, program, "gc", file)
	cmd.Args[0], cmd.Stdout, cmd.Stderr = "nmstatectl", &stdout, &stderr
	if err := cmd.Run(); err != nil {
		parts := strings.Split(stderr.String(), "Error:")
		return nil, fmt.Errorf("failed to execute 'nmstatectl gc', error: %s", cmp.Or(strings.TrimSpace(parts[len(parts)-1]), err.Error()))
	}
	var out struct{ NetworkManager [][]string }
	if err := decode(stdout.Bytes(), &out); err != nil {
		return nil, err
	}
	if len(out.NetworkManager) == 0 || slices.ContainsFunc(out.NetworkManager, func(pair []string) bool { return len(pair) != 2 }) {
		return nil, fmt.Errorf("nmstate generated an empty NetworkManager config file content")
	}
	return out.NetworkManager, nil
}

// readKeyfiles returns what NetworkManager makes of the keyfiles: a static
// network, or else the DNS settings that take the place of the DHCP server's.
func readKeyfiles(keyfiles [][]string, h host) (static, ownDNS *world.Static) {
	for _, pair := range keyfiles {
		keys, section := map[string]string{}, ""
		for line := range strings.Lines(pair[1]) {
			if key, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
				keys[section+strings.TrimSpace(key)] = strings.TrimSpace(value)
			} else if strings.HasPrefix(key, "[") {
				section = key
			}
		}
		// A card's label is replaced at boot by the name of the card that has its MAC.
		labelled := slices.ContainsFunc(h.Interfaces, func(card struct{ Name, MACAddress string }) bool {
			return card.Name == keys["[connection]interface-name"]
		})
		if !strings.HasSuffix(pair[0], ".nmconnection") || strings.Contains(keys["[connection]type"], "ethernet") && !labelled {
			continue
		}
		list := func(key string) []string { return strings.FieldsFunc(keys[key], func(r rune) bool { return r == ';' }) }
		network := &world.Static{Search: list("[ipv4]dns-search"), MAC: strings.ToLower(keys["[ethernet]cloned-mac-address"])}
		network.VLAN, _ = strconv.Atoi(keys["[vlan]id"])
		network.Address, _ = netip.ParsePrefix(cmp.Or(keys["[ipv4]address0"], keys["[ipv4]address1"]))
		for key, value := range keys {
			if route := strings.Split(value, ","); strings.HasPrefix(key, "[ipv4]route") && route[0] == "0.0.0.0/0" && len(route) > 1 {
				network.Gateway, _ = netip.ParseAddr(route[1])
			}
		}
		for _, text := range list("[ipv4]dns") {
			if addr, err := netip.ParseAddr(text); err == nil {
				network.DNS = append(network.DNS, addr)
			}
		}
		if keys["[ipv4]method"] == "manual" {
			return network, nil
		}
		if keys["[ipv4]method"] == "auto" && keys["[ipv4]ignore-auto-dns"] == "true" {
			ownDNS = network
		}
	}
	return nil, ownDNS
}
