package answers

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
				value: one(&a.Node.Hostname, parseHostname)},
			{Key: "node.mac", Label: "MAC address", Help: "Of the VM's network card. Empty makes one up, once.", Placeholder: "52:54:00:00:02:50", OnChange: RefuseChange,
				value: one(&a.Node.MAC, parseMAC), when: c.proxmox},
			{Key: "node.dhcp", Label: "Use DHCP", Help: "The node gets its address from a DHCP reservation for its MAC. Any node.nameservers replace the DHCP server's.", OnChange: RefuseChange,
				value: boolean(&a.Node.DHCP), when: c.proxmox, fallback: fallback{text: "false"}},
		}},
		{ID: "node-network", Title: "Node network", Fields: []Field{
			{Key: "node.searchDomains", Label: "Search domains", Help: "Domains that the node tries for short names.", OnChange: RefuseChange,
				value: several(&a.Node.SearchDomains, parseDNSName), when: c.proxmox},
			{Key: "node.ntp", Label: "NTP servers", Help: "Further time servers.", OnChange: RefuseChange,
				value: several(&a.Node.NTP, parseHost), when: c.openShift},
			{Key: "node.nmstate", Label: "NMState file", Help: "Replaces the generated network settings, for bonds or dual stack.", OnChange: RefuseChange,
				value: document(&a.Node.NMState, shapeDocument, checkYAML), when: c.agentOnly},
		}},
		{ID: "ranges", Title: "Cluster ranges", Fields: []Field{
			{Key: "network.machine", Label: "Machine network", Help: "The subnets that the node is in, IPv4 first.", OnChange: RefuseChange,
				value: atMost(maxRanges, several(&a.Network.Machine, parseRange)), fallback: fallback{"the node's subnet", subnet}},
			{Key: "network.pods", Label: "Pod range", Help: "Addresses for pods, which nothing else that the cluster talks to may use.", OnChange: RefuseChange,
				value: atMost(maxRanges, several(&a.Network.Pods, parseRange)), fallback: byDistribution(a, "10.128.0.0/14", "10.244.0.0/16")},
			{Key: "network.hostPrefix", Label: "Host prefix", Help: "The prefix length of one node's share of the IPv4 pod range.", OnChange: RefuseChange,
				value: number(&a.Network.HostPrefix, 1, 30), fallback: byDistribution(a, "23", "24")},
			{Key: "network.services", Label: "Service range", Help: "Addresses for Services, which nothing else may use either.", OnChange: RefuseChange,
				value: atMost(maxRanges, several(&a.Network.Services, parseRange)), fallback: byDistribution(a, "172.30.0.0/16", "10.96.0.0/12")},
		}},
		{ID: "proxy", Title: "Proxy", Fields: []Field{
			{Key: "proxy.http", Label: "HTTP proxy", Help: "The node's proxy for http. With a password in it, it is a secret.", Placeholder: "http://proxy.lab.example:3128", OnChange: RefuseChange,
				value: secretOf(&a.Proxy.HTTP, shapeText, content{parse: parseHTTPProxy}), when: c.agentOnly},
			{Key: "proxy.https", Label: "HTTPS proxy", Help: "The node's proxy for https. Before 4.23 its own address must begin with http://.", Placeholder: "http://proxy.lab.example:3128", OnChange: RefuseChange,
				value: secretOf(&a.Proxy.HTTPS, shapeText, content{parse: parseProxy}), when: c.agentOnly},
			{Key: "proxy.noProxy", Label: "No proxy for", Help: "Domains, addresses and ranges that the node reaches directly.", Placeholder: ".lab.example", OnChange: RefuseChange,
				value: atMost(500, several(&a.Proxy.NoProxy, parseNoProxy)), when: c.agentOnly},
		}},
	}
}

func imagePages(a *Answers, c conditions) []Page {
	i, t := &a.Image, &a.Tools
	return []Page{
		{ID: "image", Title: "Install image", Fields: []Field{
			{Key: "image.minimal", Label: "Minimal ISO", Help: "The node downloads its root file system at boot, with an address from DHCP. Needs 4.18 or newer.", OnChange: RefuseChange,
				value: boolean(&i.Minimal), when: c.agentOnly, fallback: fallback{text: "false"}},
			{Key: "image.bootArtifactsURL", Label: "Boot artifacts URL", Help: "Your server for that root file system. The install stops after the build until you have put the file there.", OnChange: RefuseChange,
				value: one(&i.BootArtifactsURL, parseDownloadURL), when: c.agentOnly},
			{Key: "image.trustBundle", Label: "Trust bundle", Help: "Further CA certificates that the node trusts, in PEM.", OnChange: WarnOfChange,
				value: certificates(&i.TrustBundle), when: c.agentOnly},
			{Key: "image.manifests", Label: "Extra manifests", Help: "A folder of YAML files that are applied during the install.", OnChange: WarnOfChange,
				value: files(&i.Manifests, ".yaml", ".yml"), when: c.agentOnly},
		}},
		{ID: "capabilities", Title: "Capabilities", Fields: []Field{
			{Key: "image.baselineCapability", Label: "Baseline set", Help: "The optional components to start from: None, vCurrent, or v4.11 to v4.18.", OnChange: RefuseChange,
				value: one(&i.BaselineCapability, parseBaseline), when: c.agentOnly},
			{Key: "image.capabilities", Label: "Further capabilities", Help: "Components to add to the baseline set, which is vCurrent unless you give one.", Placeholder: "Ingress, Console", OnChange: RefuseChange,
				value: several(&i.Capabilities, a.Cluster.parseCapability), when: c.agentOnly},
			{Key: "image.mirrors", Label: "Mirrors", Help: "Registries that stand in for the sources of the release's images.", OnChange: RefuseChange,
				value: records(&i.Mirrors, mirrorMembers, func(m Mirror) string { return m.Source }), when: c.agentOnly},
		}},
		{ID: "tools", Title: "Tool downloads", Fields: []Field{
			{Key: "tools.url", Label: "Download address", Help: "Stands in for the address that openshift-install and oc come from.",
				value: one(&t.URL, parseDownloadURL), when: c.openShift},
			{Key: "tools.installerSHA256", Label: "Installer checksum", Help: "Pins the SHA-256 of the openshift-install archive.",
				value: one(&t.InstallerSHA256, parseChecksum), when: c.openShift},
			{Key: "tools.clientSHA256", Label: "Client checksum", Help: "Pins the SHA-256 of the oc archive.",
				value: one(&t.ClientSHA256, parseChecksum), when: c.openShift},
		}},
		{ID: "own-tools", Title: "Your own tools", Fields: []Field{
			{Key: "tools.installer", Label: "openshift-install", Help: "Your own binary, in place of a download.", value: path(&t.Installer), when: c.openShift},
			{Key: "tools.client", Label: "oc", Help: "Your own binary, in place of a download.", value: path(&t.Client), when: c.openShift},
		}},
	}
}

func kubernetesPages(a *Answers, c conditions) []Page {
	k := &a.Kubernetes
	networkChart := record(&k.NetworkChart, chartMembers)
	networkChart.frozen = func() string {
		if k.NetworkChart == nil {
			return ""
		}
		return k.NetworkChart.release()
	}
	return []Page{
		{ID: "kubernetes-machine", Title: "Kubernetes machine", Fields: []Field{
			{Key: "host.sshConfig", Label: "SSH configuration", Help: "A file to use in place of your ssh_config.",
				value: path(&a.Host.SSHConfig), when: c.kubernetes},
			{Key: "kubernetes.user", Label: "User", Help: "The account that cloud-init makes on the new VM.", OnChange: RefuseChange,
				value: one(&k.User, matching(userName, "a Linux user name")), when: c.newKubernetesVM, fallback: fallback{text: "debian"}},
			{Key: "kubernetes.cloudImageURL", Label: "Cloud image", Help: "The Debian cloud image of the new VM, with its SHA512SUMS beside it.", OnChange: RefuseChange,
				value: one(&k.CloudImageURL, parseDownloadURL), when: c.newKubernetesVM,
				fallback: fallback{text: "https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2"}},
			{Key: "kubernetes.kubeletCommand", Label: "Kubelet command", Help: "Starts the kubelet on a host without systemd.",
				value: one(&k.KubeletCommand, func(text string) (string, error) { return text, nil }), when: c.kubernetes},
		}},
		{ID: "kubeadm", Title: "kubeadm", Fields: []Field{
			{Key: "kubernetes.dnsDomain", Label: "Cluster DNS domain", Help: "The domain of Service names inside the cluster.", OnChange: RefuseChange,
				value: one(&k.DNSDomain, parseDomain), when: c.kubernetes, fallback: fallback{text: "cluster.local"}},
			{Key: "kubernetes.imageRepository", Label: "Image repository", Help: "Stands in for registry.k8s.io.", OnChange: RefuseChange,
				value: one(&k.ImageRepository, parseImage), when: c.kubernetes},
			{Key: "kubernetes.config", Label: "kubeadm config", Help: "Your kubeadm documents, merged over the generated ones.", OnChange: RefuseChange,
				value: document(&k.Config, shapeDocument, checkYAML), when: c.kubernetes},
			{Key: "kubernetes.patches", Label: "kubeadm patches", Help: "A folder of patches, named as kubeadm expects.", OnChange: RefuseChange,
				value: files(&k.Patches, ".yaml", ".json"), when: c.kubernetes},
		}},
		{ID: "kubernetes-addons", Title: "Kubernetes add-ons", Fields: []Field{
			{Key: "kubernetes.downloadURL", Label: "Download address", Help: "Where kubeadm, kubelet and kubectl come from.",
				value: one(&k.DownloadURL, parseDownloadURL), when: c.kubernetes, fallback: fallback{text: "https://dl.k8s.io/release"}},
			{Key: "kubernetes.networkManifest", Label: "Pod network manifest", Help: "A pod network in place of the built-in bridge.", OnChange: WarnOfChange,
				value: document(&k.NetworkManifest, shapeDocument, checkYAML), when: c.kubernetes},
			{Key: "kubernetes.networkChart", Label: "Pod network chart", Help: "A Helm chart in place of the built-in bridge.", OnChange: WarnOfChange,
				value: networkChart, when: c.kubernetes},
			{Key: "kubernetes.charts", Label: "Charts", Help: "Helm charts to install, in order.",
				value: records(&k.Charts, chartMembers, Chart.release), when: c.kubernetes},
			{Key: "kubernetes.manifests", Label: "Manifests", Help: "Files and folders to apply after the charts.", Kind: KindFileOnly,
				value: files(&k.Manifests, ".yaml", ".yml", ".json"), when: c.kubernetes},
		}},
	}
}

func tuningPages(a *Answers, c conditions) []Page {
	const fingerprintHelp, caHelp = "The SHA-256 fingerprint of a self-signed certificate.", "The CA that signed the certificate, in PEM."
	registryName := func() string {
		if a.Cluster.Name == "" || a.Cluster.BaseDomain == "" {
			return ""
		}
		return "registry.apps." + a.Cluster.Domain()
	}
	return []Page{
		{ID: "vm-details", Title: "VM details", Fields: []Field{
			{Key: "vm.name", Label: "VM name", Help: "The VM's name in Proxmox.",
				value: one(&a.VM.Name, parseDNSName), when: c.proxmox, fallback: fallback{"the cluster's name", func() string { return a.Cluster.Name }}},
			{Key: "vm.existing", Label: "Existing VM", Help: "The VMID or name of a stopped VM to install into. Its disk is detached and kept.", OnChange: RefuseChange,
				value: one(&a.VM.Existing, matching(proxmoxID, "a VMID or a VM's name")), when: c.agentOnly},
			{Key: "vm.cpu", Label: "CPU type", Help: "Proxmox's CPU type.",
				value: one(&a.VM.CPU, matching(cpuType, "a CPU type such as host or x86-64-v3")), when: c.proxmox, fallback: fallback{text: "host"}},
			{Key: "vm.onBoot", Label: "Start with Proxmox", Help: "Starts the VM when the Proxmox node boots.",
				value: boolean(&a.VM.OnBoot), when: c.proxmox, fallback: fallback{text: "true"}},
		}},
		{ID: "proxmox-details", Title: "Proxmox details", Fields: []Field{
			{Key: "proxmox.pool", Label: "Pool", Help: "The resource pool for the VM, for a token that is limited to one.",
				value: one(&a.Proxmox.Pool, matching(poolName, "the name of a pool")), when: c.proxmox},
			{Key: "proxmox.fingerprint", Label: "Fingerprint", Help: fingerprintHelp, value: one(&a.Proxmox.Fingerprint, parseFingerprint), when: c.proxmox},
			{Key: "proxmox.ca", Label: "CA file", Help: caHelp, value: certificates(&a.Proxmox.CA), when: c.proxmox},
		}},
		{ID: "dns-details", Title: "DNS details", Fields: []Field{
			{Key: "dns.local.fingerprint", Label: "OPNsense fingerprint", Help: fingerprintHelp, value: one(&a.DNS.Local.Fingerprint, parseFingerprint), when: c.opnsense},
			{Key: "dns.local.ca", Label: "OPNsense CA file", Help: caHelp, value: certificates(&a.DNS.Local.CA), when: c.opnsense},
			{Key: "dns.public.url", Label: "DNS Made Easy API", Help: "The base address of the API, to use the sandbox.",
				value: one(&a.DNS.Public.URL, parseServiceURL), when: c.dnsMadeEasy, fallback: fallback{text: "https://api.dnsmadeeasy.com/V2.0"}},
		}},
		{ID: "registry", Title: "Image registry", Fields: []Field{
			{Key: "registry.hostname", Label: "Host name", Help: "The registry's name from outside the cluster.",
				value: one(&a.Registry.Hostname, parseDomain), when: c.registry, fallback: fallback{"registry.apps.NAME.DOMAIN", registryName}},
			{Key: "registry.storageClass", Label: "Storage class", Help: "The class of the registry's volume. Empty is a local volume.",
				value: one(&a.Registry.StorageClass, parseDNSName), when: c.registry},
			{Key: "registry.size", Label: "Size", Help: "The size of the registry's volume.",
				value: one(&a.Registry.Size, parseDisk), when: c.registry, fallback: byDistribution(a, "100GiB", "10GiB")},
			{Key: "registry.image", Label: "Image", Help: "The image of the distribution registry.",
				value: one(&a.Registry.Image, parseImage), fallback: fallback{text: "docker.io/library/registry:3"},
				when: condition{text: "with kubernetes and registry.enabled: true", holds: func() bool { return c.registry.met() && c.kubernetes.met() }}},
		}},
		{ID: "pki", Title: "Certificates", Fields: []Field{
			{Key: "pki.ca", Label: "Your CA", Help: "Your own signer's certificate and its chain, in PEM. Empty makes a CA.", value: certificates(&a.PKI.CA)},
			{Key: "pki.key", Label: "Its key", Help: "That signer's private key, in PEM.", Placeholder: "file:~/ca.key",
				value: secretOf(&a.PKI.Key, shapeText, content{parsePrivateKey, looksLikePath})},
			{Key: "certificates", Label: "Certificates", Help: "Serving certificates for your own Services.",
				value: records(&a.Certificates, certificateMembers, func(c Certificate) string { return "the Secret " + c.Namespace + "/" + c.Secret })},
		}},
		{ID: "backup-encryption", Title: "Backup encryption", Fields: []Field{
			{Key: "backup.recipients", Label: "Encrypt to", Help: "The age or SSH public keys that can open the backup, or their files. Empty leaves it unencrypted.",
				Placeholder: "file:~/.ssh/id_ed25519.pub", value: recipients(&a.Backup), when: c.backup},
		}},
		{ID: "install", Title: "Waiting", Fields: []Field{
			{Key: "install.stallTimeout", Label: "Give up after", Help: "How long an unattended run waits with no progress.",
				value: duration(&a.Install.StallTimeout), fallback: fallback{text: "30m"}},
		}},
	}
}
