package answers

import (
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/field"
)

func networkPages(a *Answers, c conditions) []Page {
	subnet := func() string {
		if !a.Node.Address.IsValid() {
			return ""
		}
		return a.Node.Address.Masked().String()
	}
	return []Page{
		{ID: "node-identity", Title: "Node identity", Fields: []Field{
			{Key: "node.hostname", Label: "Host name", Help: "The node's name. Empty is NAME.DOMAIN on a VM, and an existing host's own name.", OnChange: RefuseChange,
				Value: field.One(&a.Node.Hostname, parseHostname)},
			{Key: "node.mac", Label: "MAC address", Help: "Of the VM's network card. Empty makes one up, once.", Placeholder: "52:54:00:00:02:50", OnChange: RefuseChange,
				Value: field.One(&a.Node.MAC, parseMAC), When: c.proxmox},
			{Key: "node.dhcp", Label: "Use DHCP", Help: "The node gets its address from a DHCP reservation for its MAC. Any node.nameservers replace the DHCP server's.", OnChange: RefuseChange,
				Value: field.Boolean(&a.Node.DHCP), When: c.proxmox, Default: field.Default{Text: "false"}},
		}},
		{ID: "node-network", Title: "Node network", Fields: []Field{
			{Key: "node.searchDomains", Label: "Search domains", Help: "Domains that the node tries for short names.", OnChange: RefuseChange,
				Value: field.List(&a.Node.SearchDomains, parseDNSName), When: c.proxmox},
			{Key: "node.ntp", Label: "NTP servers", Help: "Further time servers.", OnChange: RefuseChange,
				Value: field.List(&a.Node.NTP, parseHost), When: c.openShift},
			{Key: "node.nmstate", Label: "NMState file", Help: "Replaces the generated network settings, for bonds or dual stack.", OnChange: RefuseChange,
				Value: field.Document(&a.Node.NMState, field.ShapeDocument, field.CheckYAML), When: c.agentOnly},
		}},
		{ID: "ranges", Title: "Cluster ranges", Fields: []Field{
			{Key: "network.machine", Label: "Machine network", Help: "The subnets that the node is in, IPv4 first.", OnChange: RefuseChange,
				Value: field.AtMost(maxRanges, field.List(&a.Network.Machine, parseRange)), Default: field.Default{Text: "the node's subnet", Compute: subnet}},
			{Key: "network.pods", Label: "Pod range", Help: "Addresses for pods, which nothing else that the cluster talks to may use.", OnChange: RefuseChange,
				Value: field.AtMost(maxRanges, field.List(&a.Network.Pods, parseRange)), Default: byDistribution(a, "10.128.0.0/14", "10.244.0.0/16")},
			{Key: "network.hostPrefix", Label: "Host prefix", Help: "The prefix length of one node's share of the IPv4 pod range.", OnChange: RefuseChange,
				Value: field.Number(&a.Network.HostPrefix, 1, 30), Default: byDistribution(a, "23", "24")},
			{Key: "network.services", Label: "Service range", Help: "Addresses for Services, which nothing else may use either.", OnChange: RefuseChange,
				Value: field.AtMost(maxRanges, field.List(&a.Network.Services, parseRange)), Default: byDistribution(a, "172.30.0.0/16", "10.96.0.0/12")},
		}},
		{ID: "proxy", Title: "Proxy", Fields: []Field{
			{Key: "proxy.http", Label: "HTTP proxy", Help: "The node's proxy for http. With a password in it, it is a secret.", Placeholder: "http://proxy.lab.example:3128", OnChange: RefuseChange,
				Value: field.SecretURL(&a.Proxy.HTTP, parseHTTPProxy), When: c.agentOnly},
			{Key: "proxy.https", Label: "HTTPS proxy", Help: "The node's proxy for https. Before 4.23 its own address must begin with http://.", Placeholder: "http://proxy.lab.example:3128", OnChange: RefuseChange,
				Value: field.SecretURL(&a.Proxy.HTTPS, parseProxy), When: c.agentOnly},
			{Key: "proxy.noProxy", Label: "No proxy for", Help: "Domains, addresses and ranges that the node reaches directly.", Placeholder: ".lab.example", OnChange: RefuseChange,
				Value: field.AtMost(500, field.List(&a.Proxy.NoProxy, parseNoProxy)), When: c.agentOnly},
		}},
	}
}

func imagePages(a *Answers, c conditions) []Page {
	i, t := &a.Image, &a.Tools
	return []Page{
		{ID: "image", Title: "Install image", Fields: []Field{
			{Key: "image.minimal", Label: "Minimal ISO", Help: "The node downloads its root file system at boot, with an address from DHCP. Needs 4.18 or newer.", OnChange: RefuseChange,
				Value: field.Boolean(&i.Minimal), When: c.agentOnly, Default: field.Default{Text: "false"}},
			{Key: "image.bootArtifactsURL", Label: "Boot artifacts URL", Help: "Your server for that root file system. The install stops after the build until you have put the file there.", OnChange: RefuseChange,
				Value: field.One(&i.BootArtifactsURL, parseDownloadURL), When: c.agentOnly},
			{Key: "image.trustBundle", Label: "Trust bundle", Help: "Further CA certificates that the node trusts, in PEM.", OnChange: WarnOfChange,
				Value: certificates(&i.TrustBundle), When: c.agentOnly},
			{Key: "image.manifests", Label: "Extra manifests", Help: "A folder of YAML files that are applied during the install.", OnChange: WarnOfChange,
				Value: field.Files(&i.Manifests, ".yaml", ".yml"), When: c.agentOnly},
		}},
		{ID: "capabilities", Title: "Capabilities", Fields: []Field{
			{Key: "image.baselineCapability", Label: "Baseline set", Help: "The optional components to start from: None, vCurrent, or v4.11 to v4.18.", OnChange: RefuseChange,
				Value: field.One(&i.BaselineCapability, parseBaseline), When: c.agentOnly},
			{Key: "image.capabilities", Label: "Further capabilities", Help: "Components to add to the baseline set, which is vCurrent unless you give one.", Placeholder: "Ingress, Console", OnChange: RefuseChange,
				Value: field.List(&i.Capabilities, a.Cluster.parseCapability), When: c.agentOnly},
			{Key: "image.mirrors", Label: "Mirrors", Help: "Registries that stand in for the sources of the release's images.", OnChange: RefuseChange,
				Value: field.Records(&i.Mirrors, mirrorTable()), When: c.agentOnly},
		}},
		{ID: "tools", Title: "Tool downloads", Fields: []Field{
			{Key: "tools.url", Label: "Download address", Help: "Stands in for the address that openshift-install and oc come from.",
				Value: field.One(&t.URL, parseDownloadURL), When: c.openShift},
			{Key: "tools.installerSHA256", Label: "Installer checksum", Help: "Pins the SHA-256 of the openshift-install archive.",
				Value: field.One(&t.InstallerSHA256, parseChecksum), When: c.openShift},
			{Key: "tools.clientSHA256", Label: "Client checksum", Help: "Pins the SHA-256 of the oc archive.",
				Value: field.One(&t.ClientSHA256, parseChecksum), When: c.openShift},
		}},
		{ID: "own-tools", Title: "Your own tools", Fields: []Field{
			{Key: "tools.installer", Label: "openshift-install", Help: "Your own binary, in place of a download.", Value: field.Path(&t.Installer), When: c.openShift},
			{Key: "tools.client", Label: "oc", Help: "Your own binary, in place of a download.", Value: field.Path(&t.Client), When: c.openShift},
		}},
	}
}

func kubernetesPages(a *Answers, c conditions) []Page {
	k := &a.Kubernetes
	networkChart := field.Record(&k.NetworkChart, chartMembers)
	// Only which release it is gets frozen, so that its version and values can change.
	networkChart.Frozen = func() string {
		if k.NetworkChart == nil {
			return ""
		}
		return k.NetworkChart.release()
	}
	return []Page{
		{ID: "kubernetes-machine", Title: "Kubernetes machine", Fields: []Field{
			{Key: "host.sshConfig", Label: "SSH configuration", Help: "A file to use in place of your ssh_config.",
				Value: field.Path(&a.Host.SSHConfig), When: c.kubernetes},
			{Key: "kubernetes.user", Label: "User", Help: "The account that cloud-init makes on the new VM.", OnChange: RefuseChange,
				Value: field.One(&k.User, matching(userName, "a Linux user name")), When: c.newKubernetesVM, Default: field.Default{Text: "debian"}},
			{Key: "kubernetes.cloudImageURL", Label: "Cloud image", Help: "The Debian cloud image of the new VM, with its SHA512SUMS beside it.", OnChange: RefuseChange,
				Value: field.One(&k.CloudImageURL, parseDownloadURL), When: c.newKubernetesVM,
				Default: field.Default{Text: "https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2"}},
			{Key: "kubernetes.kubeletCommand", Label: "Kubelet command", Help: "Starts the kubelet on a host without systemd.",
				Value: field.One(&k.KubeletCommand, func(text string) (string, error) { return text, nil }), When: c.kubernetes},
		}},
		{ID: "kubeadm", Title: "kubeadm", Fields: []Field{
			{Key: "kubernetes.dnsDomain", Label: "Cluster DNS domain", Help: "The domain of Service names inside the cluster.", OnChange: RefuseChange,
				Value: field.One(&k.DNSDomain, parseDomain), When: c.kubernetes, Default: field.Default{Text: "cluster.local"}},
			{Key: "kubernetes.imageRepository", Label: "Image repository", Help: "Stands in for registry.k8s.io.", OnChange: RefuseChange,
				Value: field.One(&k.ImageRepository, parseImage), When: c.kubernetes},
			{Key: "kubernetes.config", Label: "kubeadm config", Help: "Your kubeadm documents, merged over the generated ones.", OnChange: RefuseChange,
				Value: field.Document(&k.Config, field.ShapeDocument, field.CheckYAML), When: c.kubernetes},
			{Key: "kubernetes.patches", Label: "kubeadm patches", Help: "A folder of patches, named as kubeadm expects.", OnChange: RefuseChange,
				Value: field.Files(&k.Patches, ".yaml", ".json"), When: c.kubernetes},
		}},
		{ID: "kubernetes-addons", Title: "Kubernetes add-ons", Fields: []Field{
			{Key: "kubernetes.downloadURL", Label: "Download address", Help: "Where kubeadm, kubelet and kubectl come from.",
				Value: field.One(&k.DownloadURL, parseDownloadURL), When: c.kubernetes, Default: field.Default{Text: "https://dl.k8s.io/release"}},
			{Key: "kubernetes.networkManifest", Label: "Pod network manifest", Help: "A pod network in place of the built-in bridge.", OnChange: WarnOfChange,
				Value: field.Document(&k.NetworkManifest, field.ShapeDocument, field.CheckYAML), When: c.kubernetes},
			{Key: "kubernetes.networkChart", Label: "Pod network chart", Help: "A Helm chart in place of the built-in bridge.", OnChange: WarnOfChange,
				Value: networkChart, When: c.kubernetes},
			{Key: "kubernetes.charts", Label: "Charts", Help: "Helm charts to install, in order.",
				Value: field.Records(&k.Charts, chartTable()), When: c.kubernetes},
			{Key: "kubernetes.manifests", Label: "Manifests", Help: "Files and folders to apply after the charts.", Kind: KindFileOnly,
				Value: field.Files(&k.Manifests, ".yaml", ".yml", ".json"), When: c.kubernetes},
		}},
	}
}

const fingerprintHelp, caHelp = "The SHA-256 fingerprint of a self-signed certificate.", "The CA that signed the certificate, in PEM."

func tuningPages(a *Answers, d *field.Draft, c conditions) []Page {
	registryName := func() string {
		if a.Cluster.Name == "" || a.Cluster.BaseDomain == "" {
			return ""
		}
		return "registry.apps." + a.Cluster.Domain()
	}
	return []Page{
		{ID: "vm-details", Title: "VM details", Fields: []Field{
			{Key: "vm.name", Label: "VM name", Help: "The VM's name in Proxmox.",
				Value: field.One(&a.VM.Name, parseDNSName), When: c.proxmox, Default: field.Default{Text: "the cluster's name", Compute: func() string { return a.Cluster.Name }}},
			{Key: "vm.existing", Label: "Existing VM", Help: "The VMID or name of a stopped VM to install into. Its disk is detached and kept.", OnChange: RefuseChange,
				Value: field.One(&a.VM.Existing, matching(proxmoxID, "a VMID or a VM's name")), When: c.agentOnly},
			{Key: "vm.cpu", Label: "CPU type", Help: "Proxmox's CPU type.",
				Value: field.One(&a.VM.CPU, matching(cpuType, "a CPU type such as host or x86-64-v3")), When: c.proxmox, Default: field.Default{Text: "host"}},
			{Key: "vm.onBoot", Label: "Start with Proxmox", Help: "Starts the VM when the Proxmox node boots.",
				Value: field.Boolean(&a.VM.OnBoot), When: c.proxmox, Default: field.Default{Text: "true"}},
		}},
		{ID: "proxmox-details", Title: "Proxmox details", Fields: []Field{
			{Key: "proxmox.pool", Label: "Pool", Help: "The resource pool for the VM, for a token that is limited to one.",
				Value: field.One(&a.Proxmox.Pool, matching(poolName, "the name of a pool")), When: c.proxmox},
			{Key: "proxmox.fingerprint", Label: "Fingerprint", Help: fingerprintHelp, Value: field.One(&a.Proxmox.Fingerprint, parseFingerprint), When: c.proxmox},
			{Key: "proxmox.ca", Label: "CA file", Help: caHelp, Value: certificates(&a.Proxmox.CA), When: c.proxmox},
		}},
		dnsDetailsPage(a, d),
		{ID: "registry", Title: "Image registry", Fields: []Field{
			{Key: "registry.hostname", Label: "Host name", Help: "The registry's name from outside the cluster.",
				Value: field.One(&a.Registry.Hostname, parseDomain), When: c.registry, Default: field.Default{Text: "registry.apps.NAME.DOMAIN", Compute: registryName}},
			{Key: "registry.storageClass", Label: "Storage class", Help: "The class of the registry's volume. Empty is a local volume.",
				Value: field.One(&a.Registry.StorageClass, parseDNSName), When: c.registry},
			{Key: "registry.size", Label: "Size", Help: "The size of the registry's volume.",
				Value: field.One(&a.Registry.Size, parseDisk), When: c.registry, Default: byDistribution(a, "100GiB", "10GiB")},
			{Key: "registry.image", Label: "Image", Help: "The image of the distribution registry.",
				Value: field.One(&a.Registry.Image, parseImage), Default: field.Default{Text: "docker.io/library/registry:3"},
				When: field.Condition{Text: "with kubernetes and registry.enabled: true", Holds: func() bool { return c.registry.Met() && c.kubernetes.Met() }}},
		}},
		{ID: "pki", Title: "Certificates", Fields: []Field{
			{Key: "pki.ca", Label: "Your CA", Help: "Your own signer's certificate and its chain, in PEM. Empty makes a CA.", Value: certificates(&a.PKI.CA)},
			{Key: "pki.key", Label: "Its key", Help: "That signer's private key, in PEM.", Placeholder: "file:~/ca.key",
				Value: field.Secret(&a.PKI.Key, field.ShapeText, field.Content{Parse: parsePrivateKey, IsPath: field.LooksLikePath})},
			{Key: "certificates", Label: "Certificates", Help: "Serving certificates for your own Services.",
				Value: field.Records(&a.Certificates, certificateTable())},
		}},
		{ID: "backup-encryption", Title: "Backup encryption", Fields: []Field{
			{Key: "backup.recipients", Label: "Encrypt to", Help: "The age or SSH public keys that can open the backup, or their files. Empty leaves it unencrypted.",
				Placeholder: "file:~/.ssh/id_ed25519.pub", Value: recipients(&a.Backup), When: c.backup},
		}},
		{ID: "install", Title: "Waiting", Fields: []Field{
			{Key: "install.stallTimeout", Label: "Give up after", Help: "How long an unattended run waits with no progress.",
				Value: duration(&a.Install.StallTimeout), Default: field.Default{Text: "30m"}},
		}},
	}
}

// duration spells a whole number of minutes as 30m, and not as 30m0s.
func duration(target *time.Duration) field.Value {
	v := field.One(target, parseDuration)
	read := v.Read
	v.Read = func(r *field.Resolver, in field.Input) (*yaml.Node, error) {
		canonical, err := read(r, in)
		if err == nil && *target%time.Minute == 0 {
			canonical.Value = strings.TrimSuffix(canonical.Value, "0s")
		}
		return canonical, err
	}
	return v
}
