package installer

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

func (c *installConfig) workers() int {
	return append(slices.Clone(c.Compute), machinePool{})[0].replicas()
}

// validateShape judges the replicas, the platform and its shared addresses.
func (c *installConfig) validateShape(release world.Version, p *problems) {
	masters := c.ControlPlane.replicas()
	none, isNone := c.Platform["none"]
	vips, isBaremetal := c.Platform["baremetal"]
	p.require(masters == 1 || masters == 3 || release.AtLeast(4, 18) && (masters == 4 || masters == 5), "controlPlane.replicas", masters, "Unsupported value")
	p.require(len(c.Platform) == 1 && (isBaremetal || isNone && none.APIVIPs == nil), "platform", "", "the demo simulates none and baremetal")
	if masters == 1 {
		p.require(c.workers() == 0, "compute.replicas", c.workers(), "Total number of compute replicas must be 0 when controlPlane.replicas is 1")
		p.require(isNone, "platform", "", "Only platform none and external supports 1 ControlPlane and 0 Compute nodes")
	}
	if !isBaremetal {
		return
	}
	p.require(c.Capabilities.enables(release, "baremetal"), "capabilities", "", "platform baremetal requires the baremetal capability")
	p.require(len(vips.APIVIPs) > 0, "platform.baremetal.apiVIPs", "", "must specify at least one VIP for the API")
	p.require(len(vips.IngressVIPs) > 0, "platform.baremetal.ingressVIPs", "", "must specify VIP for ingress, when VIP for API is set")
	for _, vip := range vips.APIVIPs {
		p.require(!slices.Contains(vips.IngressVIPs, vip), "platform.baremetal.apiVIPs", vip.String(), "VIP for API must not be one of the Ingress VIPs")
	}
	for _, vip := range slices.Concat(vips.APIVIPs, vips.IngressVIPs) {
		inside := slices.ContainsFunc(c.machineNetworks(), func(network netip.Prefix) bool { return network.Contains(vip) })
		p.require(inside, "platform.baremetal", vip.String(), "IP expected to be in one of the machine networks")
	}
}

// validateHosts judges the entries of agent-config.yaml or nodes-config.yaml. Too few is no error.
func validateHosts(hosts []host, masters, workers int) (p problems) {
	left, macs := map[string]int{"master": masters, "worker": workers, "": masters + workers}, map[string]bool{}
	for i, h := range hosts {
		field := fmt.Sprintf("Hosts[%d].", i)
		_, known := left[h.Role]
		left[h.Role]--
		p.require(known, field+"role", h.Role, "host role has incorrect value")
		p.require(!known || left[h.Role] >= 0, "Hosts", len(hosts), "the number of hosts exceeds the number of replicas")
		p.require(len(h.Interfaces) > 0, field+"interfaces", "", "at least one interface must be defined for each node")
		for _, card := range h.Interfaces {
			mac, err := net.ParseMAC(card.MACAddress)
			p.require(err == nil && mac[0]&1 == 0, field+"interfaces.macAddress", card.MACAddress, "expected a unicast MAC address")
			p.require(!macs[mac.String()], field+"interfaces.macAddress", card.MACAddress, "duplicate MAC address found")
			macs[mac.String()] = true
		}
		device := h.RootDeviceHints.DeviceName
		p.require(regexp.MustCompile(`^(/dev/(disk/by-path/)?[^/]+)?$`).MatchString(device), field+"rootDeviceHints.deviceName", device,
			"Device Name of root device hint must be path in /dev/ or /dev/disk/by-path/")
	}
	return p
}

// entry returns what the machine with this host's MAC learns, apart from its network.
func (h host) entry() world.Host {
	hints := h.RootDeviceHints
	entry := world.Host{
		Hostname: cmp.Or(h.Hostname, "localhost"), Worker: h.Role == "worker",
		Hints: world.DiskHints{DeviceName: hints.DeviceName, Serial: hints.SerialNumber, WWN: hints.WWN, MinGB: hints.MinSizeGigabytes},
	}
	for _, card := range h.Interfaces {
		mac, _ := net.ParseMAC(card.MACAddress)
		entry.MACs = append(entry.MACs, mac.String())
	}
	return entry
}

// withHosts gives an image its hosts.
func (p *Program) withHosts(ctx context.Context, image *world.Image, hosts []host) (*world.Image, error) {
	entries := []world.Host{host{}.entry()}
	for i, h := range hosts {
		entries = append(entries[:i], h.entry())
		// Once to validate, and once to generate.
		for run := 0; run < 2 && h.NetworkConfig != nil; run++ {
			keyfiles, err := p.keyfiles(ctx, h)
			if err != nil {
				return nil, fmt.Errorf(`failed to fetch dependency of "Agent Manifests": failed to generate asset "NMState Config": `+
					"staticNetwork configuration is not valid: 1 error occurred:\n\t* failed to validate network yaml for host %d, %w%s", i, err, "\n\n")
			}
			entries[i].Static, entries[i].OwnDNS = readKeyfiles(keyfiles, h)
		}
	}
	for _, h := range entries {
		if !nodeHostname.MatchString(h.Hostname) || strings.HasPrefix(h.Hostname, "localhost") {
			image.Rejected = "the host name is forbidden"
		}
		if h.Worker && h.Static != nil && h.Static.Address.Addr() == image.Rendezvous {
			return nil, fmt.Errorf("invalid Hosts configuration: Host %s has role 'worker' and has the rendezvousIP assigned to it", h.Hostname)
		}
	}
	image = image.As(entries[0])
	image.Others = entries[1:]
	return image, nil
}
