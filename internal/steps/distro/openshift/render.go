package openshift

import (
	"cmp"
	"context"
	"fmt"

	"snowiz/internal/openshift"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
)

// Render returns the installer's input files, offline. The MACs and the disks'
// serial numbers are the saved ones, if the cluster has been started.
func (im *Image) Render() (map[string][]byte, error) { return im.config().Files() }

// buildConfig is the configuration for a real image.
func (im *Image) buildConfig(ctx context.Context) (openshift.Config, error) {
	config := im.config()
	if im.cluster.Answers.VM.Existing != "" && !im.cluster.State.View().VM.Existing {
		vm, err := im.vms.First().FindExisting(ctx)
		if err != nil {
			return config, err
		}
		config.Hosts[0].MAC = vm.Config.MAC()
	}
	config.Hosts[0].Hostname = im.dns.ChooseHostname(ctx)
	return config, nil
}

func hostOf(c *cluster.Cluster, vm *machine.VM) openshift.Host {
	node := vm.Node().Now()
	n := node.Network
	return openshift.Host{
		Hostname: node.Hostname, MAC: cmp.Or(n.MAC, node.Facts().MAC), DiskSerial: vm.SystemDiskSerial(), Worker: node.IsWorker(),
		Address: n.Address, DHCP: n.DHCP, DualStack: len(c.Answers.Network.Machine) > 1, Gateway: n.Gateway, Nameservers: n.Nameservers,
		SearchDomains: n.SearchDomains, NMState: n.NMState, Card: n.Card(),
	}
}

func (im *Image) config() openshift.Config {
	a := im.cluster.Answers
	c := openshift.Config{
		Name: a.Cluster.Name, BaseDomain: a.Cluster.BaseDomain, PullSecret: a.Cluster.PullSecret, SSHKeys: a.Cluster.SSHKeys,
		Machine: a.Network.Machine, Pods: a.Network.Pods, Services: a.Network.Services, HostPrefix: a.Network.HostPrefix,
		HTTPProxy: a.Proxy.HTTP, HTTPSProxy: a.Proxy.HTTPS, NoProxy: a.Proxy.NoProxy,
		TrustBundle: a.Image.TrustBundle, BaselineCapability: a.Image.BaselineCapability, Capabilities: a.Image.Capabilities,
		NTP: a.Node.NTP, APIAddress: a.Network.APIAddress, IngressAddress: a.Network.IngressAddress,
		Minimal: a.Image.Minimal, BootArtifactsURL: a.Image.BootArtifactsURL, Manifests: map[string][]byte{},
	}
	for i, vm := range im.vms.Where(cluster.Node.InFirstImage) {
		host := hostOf(im.cluster, vm)
		// A MAC is unknown only to Render: an install draws one, or reads an existing VM's.
		host.MAC = cmp.Or(host.MAC, fmt.Sprintf("52:54:00:00:00:%02x", i))
		c.Hosts = append(c.Hosts, host)
	}
	for _, m := range a.Image.Mirrors {
		c.Mirrors = append(c.Mirrors, openshift.Mirror(m))
	}
	for _, f := range a.Image.Manifests {
		c.Manifests[f.Name] = f.Data
	}
	return c
}
