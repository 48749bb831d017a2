package steps

import (
	"cmp"
	"context"

	"snowiz/internal/answers"
	"snowiz/internal/openshift"
)

// Render returns the installer's input files, offline. The MAC and the disk's
// serial number are the saved ones, if the cluster has been started.
func (in *Install) Render() (map[string][]byte, error) {
	const unknownMAC = "52:54:00:00:00:00" // an install draws one, or reads an existing VM's
	return in.config(cmp.Or(in.Answers.Node.MAC, in.State.Facts().MAC, unknownMAC)).Files()
}

// GoesIntoImage reports whether Render needs an answer.
func GoesIntoImage(key string) bool { return answers.OnChangeOf(key) != answers.ApplyChange }

// imageConfig is the configuration for a real image.
func (in *Install) imageConfig(ctx context.Context) (openshift.Config, error) {
	facts := in.State.Facts()
	mac := facts.MAC
	if in.Answers.VM.Existing != "" && !facts.VM.Existing {
		vm, err := in.machine().FindExisting(ctx)
		if err != nil {
			return openshift.Config{}, err
		}
		mac = vm.Config.MAC()
	}
	config := in.config(mac)
	config.Hostname = in.chooseHostname(ctx)
	return config, nil
}

func (in *Install) config(mac string) openshift.Config {
	a := in.Answers
	c := openshift.Config{
		Name: a.Cluster.Name, BaseDomain: a.Cluster.BaseDomain, PullSecret: a.Cluster.PullSecret, SSHKeys: a.Cluster.SSHKeys,
		Machine: a.Network.Machine, Pods: a.Network.Pods, Services: a.Network.Services, HostPrefix: a.Network.HostPrefix,
		HTTPProxy: a.Proxy.HTTP, HTTPSProxy: a.Proxy.HTTPS, NoProxy: a.Proxy.NoProxy,
		TrustBundle: a.Image.TrustBundle, BaselineCapability: a.Image.BaselineCapability, Capabilities: a.Image.Capabilities,
		Hostname: in.nodeName(), MAC: mac, DiskSerial: in.machine().SystemDiskSerial(),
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
