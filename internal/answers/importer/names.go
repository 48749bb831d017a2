package importer

import (
	"regexp"
	"strings"
)

// The names that public playbooks give each setting, separated by spaces. Within one file, an earlier name wins.
// A name after = is too general to be taken with a prefix: cluster_name is no host's name.
const (
	clusterNameNames  = "ocp_cluster_name cluster_name clustername ocp_name okd_name sno_name cluster_info_name dns_clusterid"
	versionNames      = "ocp_version full_version openshift_version okd_version sno_version ocp4_version cluster_version cluster_info_version ocp_release openshift_release okd_release release_version"
	rendezvousNames   = "sno_ip sno_ip_address sno_address rendezvous_ip rendezvous_address node_ip node_ip_address host_ip vm_ip static_ip"
	prefixLengthNames = "prefix_length prefix_len subnet_prefix subnet_length network_prefix net_prefix ip_prefix netmask subnet_mask mask"
	gatewayNames      = "gateway gateway_ip default_gateway gw net_gw router"
	nameserverNames   = "nameserver nameservers name_servers dns_servers dns_server dns_ip dns_ips dns_resolvers dns"
	searchDomainNames = "search_domains dns_search_domains dns_search search_domain"
	machineNames      = "machine_network machine_networks machine_network_cidr machine_network_cidrs machine_cidr"
	podNames          = "cluster_network cluster_networks cluster_network_cidr cluster_network_cidrs cluster_cidr pod_network pod_network_cidr pod_cidr"
	serviceNames      = "service_network service_networks service_network_cidr service_network_cidrs service_cidr svc_network"
	apiNames          = "api_vip api_vips api_ip api_address"
	ingressNames      = "ingress_vip ingress_vips ingress_ip ingress_address apps_vip app_vip app_vips apps_ip"
	controlPlaneCount = "control_plane_replicas master_replicas control_plane_count master_count masters_count num_masters master_nodes masters ctlplanes"
	workerCount       = "worker_replicas compute_replicas app_node_replicas worker_count workers_count compute_count num_workers worker_nodes workers"
	pullSecretNames   = "pull_secret pullsecret"
	pullSecretPaths   = "pull_secret_path pull_secret_file"
	sshKeyNames       = "ssh_public_key ssh_pub_key ssh_pubkey ssh_key ssh_keys"
	sshKeyPaths       = "ssh_public_key_path ssh_public_key_file ssh_pub_key_path ssh_pub_key_file ssh_key_path ssh_key_file"

	// These are the names within one host.
	hostNameNames    = "hostname host_name =name"
	hostAddressNames = "ip ip_address ipaddr ip_addr ipv4_address sno_address =address node_ip host_ip static_ip"
	hostNetworkNames = "network_config nmstate"
	macNames         = "mac mac_address macaddr mac_addr boot_mac_address node_mac vm_mac"
	coresNames       = "vm_cores vm_vcpus vm_cpus vm_cpu vm_spec_cpu_cores cores vcpus vcpu cpus cpu_cores cpu"
	memoryNames      = "vm_memory vm_memory_mb vm_memory_gb vm_ram vm_ram_mb vm_spec_ram_mib memory memory_mb memory_mib memory_gb memory_gib ram ram_mb ram_mib ram_gb"
	diskNames        = "vm_disk_size vm_disk_gb vm_disk_size_gb vm_spec_disk_size_gb disk_size disk_size_gb disk_gb disk_gib"
	proxmoxNodeNames = "proxmox_node pve_node proxmox_target_node target_node"
)

// plainSettings are the variables whose value is an answer as it stands.
var plainSettings = []struct{ key, names string }{
	{"cluster.name", clusterNameNames},
	{"cluster.baseDomain", "ocp_base_domain base_domain basedomain base_dns_domain cluster_domain dns_domain domain_name domain"},
	{"cluster.version", versionNames},
	{"tools.installerSHA256", "ocp_install_checksum"},
	{"tools.clientSHA256", "ocp_client_checksum"},
	{"node.hostname", "sno_hostname node_hostname sno_node_name"},
	{"node.mac", macNames},
	{"node.gateway", gatewayNames},
	{"node.nameservers", nameserverNames},
	{"node.searchDomains", searchDomainNames},
	{"node.ntp", "ntp_servers ntp_server ntp_sources additional_ntp_sources ntp"},
	{"network.hostPrefix", "cluster_network_host_prefix host_prefix"},
	{"proxy.noProxy", "no_proxy proxy_no_proxy"},
	{"vm.name", "vm_name"},
	{"vm.cores", coresNames},
	{"proxmox.node", proxmoxNodeNames},
	{"proxmox.storage", "proxmox_storage proxmox_vm_storage vm_storage"},
	{"proxmox.isoStorage", "proxmox_iso_storage iso_storage"},
	{"proxmox.bridge", "sno_bridge proxmox_bridge proxmox_net_bridge vm_bridge network_bridge"},
	{"proxmox.vlan", "sno_vlan proxmox_vlan proxmox_net_vlan vm_vlan"},
	{"backup.dir", "sno_credentials_dir"},
	{"dns.public.address", "haproxy_public_ip"},
	{"dns.public.ttl", "ocp_dns_ttl"},
}

var (
	// namePrefix is a word that playbooks put before a name without changing its meaning.
	namePrefix = regexp.MustCompile(`^(ocp4?|okd4?|sno|openshift|cluster|cluster_info|info|agent|abi|install_config|config|network|networking|dhcp)_`)
	// productName begins a variable that is about the cluster or its services, even if snowiz does not know it.
	productName = regexp.MustCompile(`^(vault_)?(ocp4?|okd4?|sno|proxmox|opnsense|haproxy|dme)_`)
	wordStart   = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// normalName spells a key in lower case, with underscores between its words.
func normalName(key string) string {
	key = strings.NewReplacer("MACAddress", "MacAddress", "-", "_").Replace(key)
	return strings.ToLower(wordStart.ReplaceAllString(key, "${1}_$2"))
}

// spellings returns a name, and what is left of it as one prefix after another is taken off.
func spellings(name string) []string {
	all := []string{name}
	for prefix := namePrefix.FindString(name); prefix != ""; prefix = namePrefix.FindString(name) {
		name = name[len(prefix):]
		all = append(all, name)
	}
	return all
}
