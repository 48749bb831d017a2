package importer

import (
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
)

func (im *importer) ansible(inv *inventory) {
	if !inv.describesCluster() {
		return
	}
	inv.addUnlistedNodes()
	im.expandReferences(inv)
	v := inv.clusterVariables()
	for _, setting := range plainSettings {
		im.take(setting.key, im.choose(v, setting.names))
	}
	im.put("vm.memory", im.size(v, memoryNames))
	im.put("vm.disk", im.size(v, diskNames))
	im.ansibleDistribution(v)
	im.ansibleAccess(v)
	im.ansibleNetwork(v)
	im.ansibleLayout(inv, v)
	im.trustBundle(im.choose(v, "additional_trust_bundle"), im.choose(v, "additional_trust_bundle_policy"))
	im.mirrors(im.choose(v, "image_digest_sources image_content_sources disconnected_registries"))
	if im.draft.Get("backup.dir") != "" {
		im.note(Changed, im.origins["backup.dir"], "backup.dir is a folder on this workstation; set backup.ssh if it is on another host")
	}
	im.ansibleProxmox(v, inv.variables(func(d definition) bool { return d.owner.host == proxmoxHost }))
	im.ansibleDNS(v)
}

// clusterVariables leaves out what describes one machine, where it is set for a group or a host of the inventory.
func (inv *inventory) clusterVariables() variables {
	machine := strings.Join([]string{hostAddressNames, macNames, prefixLengthNames, gatewayNames, nameserverNames, searchDomainNames,
		coresNames, memoryNames, diskNames, proxmoxNodeNames, "vm_name vm_ip node_hostname"}, " ")
	isNode := map[owner]bool{}
	for _, h := range inv.hosts {
		if node := inv.isNode(h); h.name != "localhost" {
			isNode[owner{host: h.name}] = node
			for _, group := range inv.groupsOf(h) {
				isNode[owner{group: group}] = node || isNode[owner{group: group}]
			}
		}
	}
	return inv.variables(func(d definition) bool {
		node, listed := isNode[d.owner]
		if !listed || len(variablesOf(normalName(d.key), d.field, 0).matching(machine)) == 0 {
			return true
		}
		// A playbook that runs on the hypervisor often has the node's settings there, under a prefix.
		return !node && productName.MatchString(normalName(d.key))
	})
}

// ansibleDistribution takes the cluster for OKD if its version, or the name of a telling variable, says so.
func (im *importer) ansibleDistribution(v variables) {
	if strings.Contains(im.draft.Get("cluster.version"), "okd") {
		im.set("cluster.distribution", string(answers.OKD), im.origins["cluster.version"])
		return
	}
	for _, telling := range v.matching(versionNames + " " + clusterNameNames) {
		if strings.HasPrefix(telling.name(), "okd") && (telling.node == im.origins["cluster.version"].node || im.draft.Get("cluster.version") == "") {
			im.set("cluster.distribution", string(answers.OKD), telling.field)
			im.note(Changed, telling.field, "is named after OKD, so cluster.distribution is okd")
			return
		}
	}
}

var (
	filePath  = regexp.MustCompile(`^(~|\.\.?)?/[\w./@+ -]+$`)
	publicKey = regexp.MustCompile(`^(ssh|ecdsa|sk)-`)
)

// ansibleAccess reads the pull secret and the SSH keys, either of which may be given by its file.
func (im *importer) ansibleAccess(v variables) {
	secrets := v.secrets(pullSecretNames)
	if path := im.choose(v, pullSecretPaths); filePath.MatchString(path.scalar()) && !strings.HasPrefix(path.scalar(), ".") {
		im.set("cluster.pullSecret", "file:"+im.text(path), path)
	} else if i := slices.IndexFunc(secrets, func(f field) bool { return lookedUpFile(f) != "" }); i >= 0 {
		im.set("cluster.pullSecret", "file:"+lookedUpFile(secrets[i]), secrets[i])
		im.used[secrets[i].node] = true
	} else {
		im.pullSecrets = slices.Concat(secrets, []field{path})
	}
	keys := im.choose(v, sshKeyNames+" "+sshKeyPaths)
	path := lookedUpFile(keys)
	if filePath.MatchString(keys.scalar()) {
		path = keys.scalar()
	}
	switch {
	case strings.HasSuffix(path, ".pub") && !strings.HasPrefix(path, "."):
		im.used[keys.node] = true
		im.set("cluster.sshKeys", "file:"+path, keys)
	case path != "" || keys.scalar() != "" && !publicKey.MatchString(keys.scalar()):
		im.drop(keys, "is neither a public key nor the full path of a .pub file; give one in cluster.sshKeys")
	default:
		var lines []string
		for _, key := range keys.each() {
			lines = append(lines, im.text(key))
		}
		im.set("cluster.sshKeys", strings.TrimSpace(strings.Join(lines, "\n")), keys)
	}
}

func (im *importer) ansibleNetwork(v variables) {
	im.machineNetwork(im.choose(v, machineNames))
	im.podNetwork(im.choose(v, podNames))
	im.serviceNetwork(im.choose(v, serviceNames))
	im.expect(im.choose(v, "network_type"), "OVNKubernetes")
	im.proxy("proxy.http", "env:NODE_HTTP_PROXY", im.choose(v, "http_proxy proxy_http proxy_http_proxy"))
	im.proxy("proxy.https", "env:NODE_HTTPS_PROXY", im.choose(v, "https_proxy proxy_https proxy_https_proxy"))
}

func (im *importer) ansibleLayout(inv *inventory, v variables) {
	count := func(names string) value {
		return im.count(im.winner(slices.DeleteFunc(v.matching(names), func(c variable) bool { return len(c.node.Content) > 0 })).field)
	}
	l := &im.layout
	l.rendezvous, l.prefixLength = im.value(im.choose(v, rendezvousNames)), im.value(im.choose(v, prefixLengthNames))
	l.controlPlanes, l.workers = count(controlPlaneCount), count(workerCount)
	l.api, l.ingress = im.sharedAddress(im.choose(v, apiNames)), im.sharedAddress(im.choose(v, ingressNames))
	l.platform = im.value(im.choose(v, "platform_type =platform"))
	l.hosts = im.inventoryNodes(inv, im.draft.Get("cluster.name"))
	for _, h := range hostsInVariables(v) {
		if h.from.scalar() != "" && h.name.text != "" {
			im.used[h.from.node] = true
		}
		if i := slices.IndexFunc(l.hosts, h.isSameMachine); i >= 0 {
			l.hosts[i].variables = append(l.hosts[i].variables, h.variables...)
		} else {
			l.hosts = append(l.hosts, h)
		}
	}
}

// dropUnusedVariables passes over how Ansible connects, which is not about the cluster, and over empty values.
func (im *importer) dropUnusedVariables(inv *inventory) {
	byKey := map[string][]definition{}
	for _, d := range inv.definitions {
		byKey[d.key] = append(byKey[d.key], d)
	}
	for _, d := range inv.definitions {
		if d.aside || d.isEmpty() || strings.HasPrefix(d.key, "ansible_") {
			continue
		}
		stronger := slices.IndexFunc(byKey[d.key], func(other definition) bool {
			return !other.aside && inv.strength(other) > inv.strength(d) && (d.owner.host == "" || d.owner == other.owner) &&
				(other.isEmpty() || im.used[other.node] || im.usesPartOf(other.node))
		})
		switch {
		case stronger >= 0 && !im.usesPartOf(d.node):
			im.drop(d.field, byKey[d.key][stronger].nameFrom(d.field)+" sets it again, and wins")
		case strings.HasPrefix(d.key, "vault_"):
			im.drop(d.field, "is taken for a secret, and was not copied")
		default:
			im.dropUnused(d.field)
		}
	}
}
