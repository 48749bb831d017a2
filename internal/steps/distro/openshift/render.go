package openshift

import (
	"cmp"
	"context"

	"snowiz/internal/openshift"
)

// Render returns the installer's input files, offline. The MAC and the disk's
// serial number are the saved ones, if the cluster has been started.
func (im *Image) Render() (map[string][]byte, error) {
	const unknownMAC = "52:54:00:00:00:00" // an install draws one, or reads an existing VM's
	return im.config(cmp.Or(im.cluster.Answers.Node.MAC, im.cluster.State.Facts().MAC, unknownMAC)).Files()
}

// buildConfig is the configuration for a real image.
func (im *Image) buildConfig(ctx context.Context) (openshift.Config, error) {
	facts := im.cluster.State.Facts()
	mac := facts.MAC
	if im.cluster.Answers.VM.Existing != "" && !facts.VM.Existing {
		vm, err := im.vm.FindExisting(ctx)
		if err != nil {
			return openshift.Config{}, err
		}
		mac = vm.Config.MAC()
	}
	config := im.config(mac)
	config.Hostname = im.dns.ChooseHostname(ctx)
	return config, nil
}

func (im *Image) config(mac string) openshift.Config {
	a := im.cluster.Answers
	c := openshift.Config{
		Name: a.Cluster.Name, BaseDomain: a.Cluster.BaseDomain, PullSecret: a.Cluster.PullSecret, SSHKeys: a.Cluster.SSHKeys,
		Machine: a.Network.Machine, Pods: a.Network.Pods, Services: a.Network.Services, HostPrefix: a.Network.HostPrefix,
		HTTPProxy: a.Proxy.HTTP, HTTPSProxy: a.Proxy.HTTPS, NoProxy: a.Proxy.NoProxy,
		TrustBundle: a.Image.TrustBundle, BaselineCapability: a.Image.BaselineCapability, Capabilities: a.Image.Capabilities,
		Hostname: im.cluster.FirstNode().Hostname, MAC: mac, DiskSerial: im.vm.SystemDiskSerial(),
		Address: a.Node.Address, DHCP: a.Node.DHCP, Gateway: a.Node.Gateway, Nameservers: a.Node.Nameservers,
		SearchDomains: a.Node.SearchDomains, NTP: a.Node.NTP, NMState: a.Node.NMState, Card: a.Node.Card(),
		Minimal: a.Image.Minimal, BootArtifactsURL: a.Image.BootArtifactsURL, Manifests: map[string][]byte{},
	}
	for _, m := range a.Image.Mirrors {
		c.Mirrors = append(c.Mirrors, openshift.Mirror(m))
	}
	for _, f := range a.Image.Manifests {
		c.Manifests[f.Name] = f.Data
	}
	return c
}
