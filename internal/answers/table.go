package answers

func clusterPages(a *Answers, c conditions) []Page {
	return []Page{
		{ID: "cluster", Title: "Cluster", Fields: []Field{
			{Key: "cluster.distribution", Label: "Distribution", Help: "OpenShift, its free edition OKD, or plain Kubernetes by kubeadm.", OnChange: RefuseChange,
				value: choice(&a.Cluster.Distribution, OpenShift, OKD, Kubernetes), fallback: fallback{text: string(OpenShift)}},
			{Key: "cluster.name", Label: "Cluster name", Help: "The API will be at api.NAME.DOMAIN.", Placeholder: "sno", OnChange: RefuseChange,
				value: one(&a.Cluster.Name, label(maxClusterName)), required: c.always},
			{Key: "cluster.baseDomain", Label: "Base domain", Help: "The DNS domain above the cluster.", Placeholder: "lab.example", OnChange: RefuseChange,
				value: one(&a.Cluster.BaseDomain, parseDomain), required: c.always},
			{Key: "cluster.version", Label: "Version", Help: "A stream, for its newest release, or an exact release.", Placeholder: "4.20", OnChange: RefuseChange,
				value: one(&a.Cluster.Version, a.Cluster.parseVersion), required: &c.openShift,
				propose: func() string { return "4.20" }, fallback: fallback{KubernetesStream + " for a new kubernetes cluster, while one that exists keeps its own", byDistribution(a, "", KubernetesStream).compute}},
		}},
		{ID: "access", Title: "Access", Fields: []Field{
			{Key: "cluster.pullSecret", Label: "Pull secret", Help: "From console.redhat.com/openshift/install/pull-secret. OKD needs none.", Placeholder: "file:~/pull-secret.json", OnChange: WarnOfChange,
				value: secretOf(&a.Cluster.PullSecret, shapeJSON, content{parsePullSecret, looksLikePath}), when: c.openShift,
				required: &condition{text: "for openshift", holds: func() bool { return a.Cluster.Distribution == OpenShift }}},
			{Key: "cluster.sshKeys", Label: "SSH public keys", Help: "Keys that may log in to the node, or their files.", Placeholder: "file:~/.ssh/id_ed25519.pub", OnChange: WarnOfChange,
				value: sshKeys(&a.Cluster)},
		}},
		{ID: "host", Title: "Machine", Fields: []Field{
			{Key: "host.ssh", Label: "Existing host", Help: "A Linux machine to install on over SSH. Empty makes a new Proxmox VM.", Placeholder: "user@host", OnChange: RefuseChange,
				value: one(&a.Host.SSH, parseSSHTarget), when: condition{c.kubernetes.text, func() bool { return !c.openShift.met() }, c.kubernetes.decidedBy, true}},
		}},
		{ID: "node", Title: "Node", Fields: []Field{
			{Key: "node.address", Label: "Address", Help: "The node's IPv4 address, with the prefix length of its subnet.", Placeholder: "192.0.2.50/24", OnChange: RefuseChange,
				value: one(&a.Node.Address, parseNodeAddress), required: &c.proxmox},
			{Key: "node.gateway", Label: "Gateway", Help: "The router of that subnet.", Placeholder: "192.0.2.1", OnChange: RefuseChange,
				value: one(&a.Node.Gateway, parseIPv4), when: c.proxmox, required: &c.static, propose: a.Node.proposeGateway},
			{Key: "node.nameservers", Label: "Nameservers", Help: "The resolvers that the node asks. They must know the cluster's names.", Placeholder: "192.0.2.1", OnChange: RefuseChange,
				value: several(&a.Node.Nameservers, parseNameserver), when: c.proxmox, required: &c.static, propose: a.Node.proposeNameserver},
		}},
	}
}

func (n *Node) proposeGateway() string {
	first := n.Address.Masked().Addr().Next()
	if first == n.Address.Addr() || !n.Address.Contains(first) {
		return ""
	}
	return first.String()
}

func (n *Node) proposeNameserver() string {
	if !n.Gateway.IsValid() {
		return n.proposeGateway()
	}
	return n.Gateway.String()
}

func proxmoxPages(a *Answers, c conditions) []Page {
	p, id := &a.Proxmox, matching(proxmoxID, "a Proxmox name, which holds letters, digits, dots, hyphens and underscores")
	return []Page{
		{ID: "proxmox-login", Title: "Proxmox login", Fields: []Field{
			{Key: "proxmox.url", Label: "Address", Help: "Proxmox's host name or URL. The port is 8006 unless one is given.", Placeholder: "https://pve.lab.example:8006",
				value: one(&p.URL, endpoint("8006")), when: c.proxmox, required: c.always},
			{Key: "proxmox.tokenID", Label: "Token ID", Help: "An API token, as USER@REALM!NAME.", Placeholder: "snowiz@pve!wizard",
				value: one(&p.TokenID, parseTokenID), when: c.proxmox, required: c.always},
			{Key: "proxmox.tokenSecret", Label: "Token secret", Help: "The value that Proxmox showed when the token was made.", Placeholder: "env:PROXMOX_TOKEN_SECRET",
				value: secretOf(&p.TokenSecret, shapeText, apiKey(parseLine)), when: c.proxmox, required: c.always},
		}},
		{ID: "proxmox-place", Title: "Place on Proxmox", Fields: []Field{
			{Key: "proxmox.node", Label: "Node", Help: "The Proxmox node that runs the VM.", Placeholder: "pve1",
				value: one(&p.Node, id), when: c.proxmox, required: c.always},
			{Key: "proxmox.storage", Label: "Disk storage", Help: "Holds the VM's disks. etcd needs an SSD.", Placeholder: "local-lvm",
				value: one(&p.Storage, id), when: c.proxmox, required: c.always},
			{Key: "proxmox.isoStorage", Label: "Image storage", Help: "Takes the installer's ISO, or the cloud image for Kubernetes.", Placeholder: "local",
				value: one(&p.ISOStorage, id), when: c.proxmox, required: c.always, propose: func() string { return "local" }},
			{Key: "proxmox.bridge", Label: "Bridge", Help: "The bridge that reaches the node's subnet.", Placeholder: "vmbr0",
				value: one(&p.Bridge, id), when: c.proxmox, required: c.always, propose: func() string { return "vmbr0" }},
		}},
		{ID: "vm", Title: "Virtual machine", Fields: []Field{
			{Key: "vm.cores", Label: "Cores", Help: "Virtual processors.",
				value: number(&a.VM.Cores, 1, 1024), when: c.proxmox, fallback: byDistribution(a, "8", "2")},
			{Key: "vm.memory", Label: "Memory", Help: "The VM's memory.",
				value: one(&a.VM.Memory, parseMemory), when: c.proxmox, fallback: byDistribution(a, "32GiB", "4GiB")},
			{Key: "vm.disk", Label: "Disk", Help: "The size of the system disk.",
				value: one(&a.VM.Disk, parseDisk), when: c.proxmox, fallback: byDistribution(a, "120GiB", "32GiB")},
			{Key: "proxmox.vlan", Label: "VLAN", Help: "The tag on the VM's network card. Empty or 0 is none.",
				value: number(&p.VLAN, 0, 4094), when: c.proxmox},
		}},
	}
}

func servicePages(a *Answers, c conditions) []Page {
	local, public := &a.DNS.Local, &a.DNS.Public
	return []Page{
		{ID: "extras", Title: "DNS, backup and registry", Fields: []Field{
			{Key: "dns.local.provider", Label: "Local DNS", Help: "With manual, snowiz shows the records to add and checks them.",
				value: choice(&local.Provider, ProviderManual, ProviderOPNsense), fallback: fallback{text: ProviderManual}},
			{Key: "dns.public.provider", Label: "Public DNS", Help: "Publishes api and *.apps on the internet.",
				value: choice(&public.Provider, ProviderNone, ProviderDNSMadeEasy), fallback: fallback{text: ProviderNone}},
			{Key: "backup.dir", Label: "Backup folder", Help: "Gets a copy of the credentials, here or on an SSH host. Empty is none.", Placeholder: "~/backups/sno",
				value: backupDir(&a.Backup)},
			{Key: "registry.enabled", Label: "Image registry", Help: "Sets up a registry with storage and a certificate after the install.",
				value: boolean(&a.Registry.Enabled), fallback: fallback{text: "false"}},
		}},
		{ID: "opnsense", Title: "OPNsense", Fields: []Field{
			{Key: "dns.local.url", Label: "Address", Help: "The firewall's host name or URL.", Placeholder: "https://gate.lab.example",
				value: one(&local.URL, endpoint("")), when: c.opnsense, required: c.always},
			{Key: "dns.local.key", Label: "API key", Help: "From System > Access > Users, or the key file that it downloads.", Placeholder: "env:OPNSENSE_KEY",
				value: secretOf(&local.Key, shapeText, apiKey(keyFileLine("key"))), when: c.opnsense, required: c.always, lingers: true},
			{Key: "dns.local.secret", Label: "API secret", Help: "The secret of that key, or the same file.", Placeholder: "env:OPNSENSE_SECRET",
				value: secretOf(&local.Secret, shapeText, apiKey(keyFileLine("secret"))), when: c.opnsense, required: c.always, lingers: true},
			{Key: "dns.local.apps", Label: "Names under apps", Help: "A wildcard record, or a forward that answers only while the node is up.",
				value: choice(&local.Apps, AppsWildcard, AppsForward), when: c.opnsense, fallback: fallback{text: AppsWildcard}},
		}},
		{ID: "dnsmadeeasy", Title: "DNS Made Easy", Fields: []Field{
			{Key: "dns.public.key", Label: "API key", Help: "The account's API key.", Placeholder: "env:DME_KEY",
				value: secretOf(&public.Key, shapeText, apiKey(parseLine)), when: c.dnsMadeEasy, required: c.always, lingers: true},
			{Key: "dns.public.secret", Label: "Secret key", Help: "The account's secret key.", Placeholder: "env:DME_SECRET",
				value: secretOf(&public.Secret, shapeText, apiKey(parseLine)), when: c.dnsMadeEasy, required: c.always, lingers: true},
			{Key: "dns.public.address", Label: "Public address", Help: "Where your proxy takes traffic from the internet.", Placeholder: "203.0.113.7",
				value: one(&public.Address, parseAddress), when: c.dnsMadeEasy, required: c.always},
			{Key: "dns.public.ttl", Label: "TTL", Help: "Seconds for which resolvers keep the records.",
				value: number(&public.TTL, 1, 1<<31-1), when: c.dnsMadeEasy, fallback: fallback{text: "300"}},
		}},
		{ID: "backup", Title: "Backup", Fields: []Field{
			{Key: "backup.ssh", Label: "Backup host", Help: "The SSH host that holds the backup folder. Empty is this workstation.", Placeholder: "root@pve1.lab.example",
				value: one(&a.Backup.SSH, parseSSHTarget), when: c.backup},
		}},
	}
}
