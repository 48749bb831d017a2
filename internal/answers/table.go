package answers

import "snowiz/internal/answers/field"

func clusterPages(a *Answers, c conditions) []Page {
	return []Page{
		{ID: "cluster", Title: "Cluster", Fields: []Field{
			{Key: "cluster.distribution", Label: "Distribution", Help: "OpenShift, its free edition OKD, or plain Kubernetes by kubeadm.", OnChange: RefuseChange,
				Value: field.Choice(&a.Cluster.Distribution, OpenShift, OKD, Kubernetes), Default: field.Default{Text: string(OpenShift)}},
			{Key: "cluster.name", Label: "Cluster name", Help: "The API will be at api.NAME.DOMAIN.", Placeholder: "sno", OnChange: RefuseChange,
				Value: field.One(&a.Cluster.Name, label(maxClusterName)), Required: c.always},
			{Key: "cluster.baseDomain", Label: "Base domain", Help: "The DNS domain above the cluster.", Placeholder: "lab.example", OnChange: RefuseChange,
				Value: field.One(&a.Cluster.BaseDomain, parseDomain), Required: c.always},
			{Key: "cluster.version", Label: "Version", Help: "A stream, for its newest release, or an exact release.", Placeholder: "4.20", OnChange: RefuseChange,
				Value: field.One(&a.Cluster.Version, a.Cluster.parseVersion), Required: &c.openShift,
				Propose: func() string { return "4.20" }, Default: field.Default{Text: KubernetesStream + " for a new kubernetes cluster, while one that exists keeps its own", Compute: byDistribution(a, "", KubernetesStream).Compute}},
		}},
		{ID: "access", Title: "Access", Fields: []Field{
			{Key: "cluster.pullSecret", Label: "Pull secret", Help: "From console.redhat.com/openshift/install/pull-secret. OKD needs none.", Placeholder: "file:~/pull-secret.json", OnChange: WarnOfChange,
				Value: field.Secret(&a.Cluster.PullSecret, field.ShapeJSON, field.Content{Parse: parsePullSecret, IsPath: field.LooksLikePath}), When: c.openShift,
				Required: &field.Condition{Text: "for openshift", Holds: func() bool { return a.Cluster.Distribution == OpenShift }}},
			{Key: "cluster.sshKeys", Label: "SSH public keys", Help: "Keys that may log in to the node, or their files.", Placeholder: "file:~/.ssh/id_ed25519.pub", OnChange: WarnOfChange,
				Value: sshKeys(&a.Cluster)},
		}},
		{ID: "host", Title: "Machine", Fields: []Field{
			{Key: "host.ssh", Label: "Existing host", Help: "A Linux machine to install on over SSH. Empty makes a new Proxmox VM.", Placeholder: "user@host", OnChange: RefuseChange,
				Value: field.One(&a.Host.SSH, parseSSHTarget), When: field.Condition{Text: c.kubernetes.Text, Holds: func() bool { return !c.openShift.Met() }, DecidedBy: c.kubernetes.DecidedBy, Strict: true}},
		}},
		{ID: "node", Title: "Node", Fields: []Field{
			{Key: "node.address", Label: "Address", Help: "The node's IPv4 address, with the prefix length of its subnet.", Placeholder: "192.0.2.50/24", OnChange: RefuseChange,
				Value: field.One(&a.Node.Address, parseNodeAddress), Required: &c.proxmox},
			{Key: "node.gateway", Label: "Gateway", Help: "The router of that subnet.", Placeholder: "192.0.2.1", OnChange: RefuseChange,
				Value: field.One(&a.Node.Gateway, parseIPv4), When: c.proxmox, Required: &c.static, Propose: a.Node.proposeGateway},
			{Key: "node.nameservers", Label: "Nameservers", Help: "The resolvers that the node asks. They must know the cluster's names.", Placeholder: "192.0.2.1", OnChange: RefuseChange,
				Value: field.List(&a.Node.Nameservers, parseNameserver), When: c.proxmox, Required: &c.static, Propose: a.Node.proposeNameserver},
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
	p, id := &a.Proxmox, parseProxmoxID
	return []Page{
		{ID: "proxmox-login", Title: "Proxmox login", Fields: []Field{
			{Key: "proxmox.url", Label: "Address", Help: "Proxmox's host name or URL. The port is 8006 unless one is given.", Placeholder: "https://pve.lab.example:8006",
				Value: field.One(&p.URL, endpoint("8006")), When: c.proxmox, Required: c.always},
			{Key: "proxmox.tokenID", Label: "Token ID", Help: "An API token, as USER@REALM!NAME.", Placeholder: "snowiz@pve!wizard",
				Value: field.One(&p.TokenID, parseTokenID), When: c.proxmox, Required: c.always},
			{Key: "proxmox.tokenSecret", Label: "Token secret", Help: "The value that Proxmox showed when the token was made.", Placeholder: "env:PROXMOX_TOKEN_SECRET",
				Value: field.Secret(&p.TokenSecret, field.ShapeText, apiKey(parseLine)), When: c.proxmox, Required: c.always},
		}},
		{ID: "proxmox-place", Title: "Place on Proxmox", Fields: []Field{
			{Key: "proxmox.node", Label: "Node", Help: "The Proxmox node that runs the VM.", Placeholder: "pve1",
				Value: field.One(&p.Node, id), When: c.proxmox, Required: c.always},
			{Key: "proxmox.storage", Label: "Disk storage", Help: "Holds the VM's disks. etcd needs an SSD.", Placeholder: "local-lvm",
				Value: field.One(&p.Storage, id), When: c.proxmox, Required: c.always},
			{Key: "proxmox.isoStorage", Label: "Image storage", Help: "Takes the installer's ISO, or the cloud image for Kubernetes.", Placeholder: "local",
				Value: field.One(&p.ISOStorage, id), When: c.proxmox, Required: c.always, Propose: func() string { return "local" }},
			{Key: "proxmox.bridge", Label: "Bridge", Help: "The bridge that reaches the node's subnet.", Placeholder: "vmbr0",
				Value: field.One(&p.Bridge, id), When: c.proxmox, Required: c.always, Propose: func() string { return "vmbr0" }},
		}},
		{ID: "vm", Title: "Virtual machine", Fields: []Field{
			{Key: "vm.cores", Label: "Cores", Help: "Virtual processors.",
				Value: field.Number(&a.VM.Cores, 1, 1024), When: c.proxmox, Default: byDistribution(a, "8", "2")},
			{Key: "vm.memory", Label: "Memory", Help: "The VM's memory.",
				Value: field.One(&a.VM.Memory, parseMemory), When: c.proxmox, Default: byDistribution(a, "32GiB", "4GiB")},
			{Key: "vm.disk", Label: "Disk", Help: "The size of the system disk.",
				Value: field.One(&a.VM.Disk, parseDisk), When: c.proxmox, Default: byDistribution(a, "120GiB", "32GiB")},
			{Key: "proxmox.vlan", Label: "VLAN", Help: "The tag on the VM's network card. Empty or 0 is none.",
				Value: field.Number(&p.VLAN, 0, 4094), When: c.proxmox},
		}},
	}
}

func servicePages(a *Answers) []Page {
	local, public := &a.DNS.Local, &a.DNS.Public
	localProviders := dnsProviderNames(func(p DNSProvider) bool { return p.Local })
	publicProviders := dnsProviderNames(func(p DNSProvider) bool { return p.Public })
	return []Page{
		{ID: "extras", Title: "DNS, backup and registry", Fields: []Field{
			{Key: "dns.local.provider", Label: "Local DNS", Help: "With manual, snowiz shows the records to add and checks them.",
				Value: field.Choice(&local.Provider, localProviders...), Default: field.Default{Text: ProviderManual}},
			{Key: "dns.public.provider", Label: "Public DNS", Help: "Publishes api and *.apps on the internet, or proves them for a certificate.",
				Value: field.Choice(&public.Provider, publicProviders...), Default: field.Default{Text: ProviderNone}},
			{Key: "backup.dir", Label: "Backup folder", Help: "Gets a copy of the credentials, here or on an SSH host. Empty is none.", Placeholder: "~/backups/sno",
				Value: backupDir(&a.Backup)},
			{Key: "registry.enabled", Label: "Image registry", Help: "Sets up a registry with storage and a certificate after the install.",
				Value: field.Boolean(&a.Registry.Enabled), Default: field.Default{Text: "false"}},
		}},
	}
}

func backupPages(a *Answers, c conditions) []Page {
	return []Page{
		{ID: "backup", Title: "Backup", Fields: []Field{
			{Key: "backup.ssh", Label: "Backup host", Help: "The SSH host that holds the backup folder. Empty is this workstation.", Placeholder: "root@pve1.lab.example",
				Value: field.One(&a.Backup.SSH, parseSSHTarget), When: c.backup},
		}},
	}
}
