package importer

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const iniInventory = `[workers]
w[01:02].lab.example
[masters]
m1 ansible_host=192.0.2.51 mac=52:54:00:00:00:51 # the second
m0 ansible_host=192.0.2.50 ansible_password=` + marker + `
m2 ansible_host=way.example ip=192.0.2.52 memory=24GiB
[bastion]
jump ansible_host=192.0.2.9 mac=52:54:00:00:00:09 gateway=192.0.2.254
[ocp:children]
masters
workers
[workers:vars]
memory_mb=16384
[ocp:vars]
cluster_name=lab
gateway=192.0.2.1
[all:vars]
rendezvous_ip=192.0.2.50
netmask=255.255.255.0
dns_servers=192.0.2.1, 192.0.2.2 # both
ntp_servers=['ntp1.example', 'ntp2.example']
api_vip="192.0.2.60"
ingress_vip = 192.0.2.61
`

func TestAnsibleHosts(t *testing.T) {
	checkAll(t, []importCase{
		{name: "an INI inventory", text: iniInventory, valid: true, unwanted: []string{"00:09", "192.0.2.254"}, want: []string{
			"address: 192.0.2.50/24 gateway: 192.0.2.1 nameservers: [192.0.2.1, 192.0.2.2] hostname: m0 ntp: [ntp1.example, ntp2.example]",
			`name: m1 role: control-plane address: 192.0.2.51 mac: "52:54:00:00:00:51"`, "address: 192.0.2.52 memory: 24GiB",
			"name: w02 role: worker hostname: w02.lab.example memory: 16GiB", "apiAddress: 192.0.2.60 ingressAddress: 192.0.2.61", "jump: is not taken for a node"}},
		{name: "a folder with group and host variables", valid: true, files: map[string]string{
			"hosts.yml":         "all: {children: {control_plane: {hosts: {aa: }}, compute: {hosts: {bb: , cc: }}}}",
			"group_vars/all":    "cluster_name: lab\nvm_memory: 16GiB\nnet: 192.0.2",
			"host_vars/aa.yml":  "ip: '{{ net }}.50'\nvm_memory: 48GiB\ngateway: 192.0.2.1",
			"host_vars/bb/main": "ip: 192.0.2.53\ngateway: 192.0.2.2",
		}, want: []string{"address: 192.0.2.50/24", "vm: memory: 48GiB", "name: bb role: worker address: 192.0.2.53 memory: 16GiB", "name: cc", "bb gets the first node's gateway"},
			unwanted: []string{"wins"}},
		{name: "host variables without their inventory", files: map[string]string{"host_vars/master1.yml": "cluster_name: lab\nip: 192.0.2.50", "host_vars/worker1.yml": "ip: 192.0.2.53"},
			want: []string{"hostname: master1", "name: worker1 role: worker address: 192.0.2.53"}, valid: true},
		{name: "the cluster's name is no host's", text: "[sno]\nbox ansible_host=192.0.2.50\n[sno:vars]\nocp_cluster_name=lab", want: []string{"name: lab", "hostname: box"}},
		{name: "two clusters", text: "[sno]\naa cluster_name=one ip=192.0.2.50\nbb cluster_name=two ip=192.0.2.51", want: []string{"name: two", "192.0.2.51/24", "aa: belongs to another cluster"}, unwanted: []string{"nodes:"}},
		{name: "lists by role", text: "bootstrap: {name: boot, ipaddr: 192.0.2.9}\nworkers: [192.0.2.53]\nworker_cpus: 4\nmasters: [{name: m0, ipaddr: 192.0.2.50, colour: red}]", valid: true,
			want: []string{"hostname: m0", "name: worker1 role: worker address: 192.0.2.53 cores: 4", "masters[0].colour: snowiz has no such", "bootstrap: snowiz has no such"}},
		{name: "a mapping of nodes", text: "nodes: {w1: {role: worker, ip: 192.0.2.53}, m0: {role: master, ip: 192.0.2.50, colour: red}}", valid: true,
			want: []string{"hostname: m0", "name: w1 role: worker", "nodes.m0.colour"}},
		{name: "numbered variables", text: "master1_ip: 192.0.2.50\nmaster2_ip: 192.0.2.51\nmaster2_hostname: bb\nmaster3_ip: 192.0.2.52\napi_ip: 192.0.2.60", valid: true,
			want: []string{"name: bb role: control-plane address: 192.0.2.51", "address: 192.0.2.52", "apiAddress: 192.0.2.60"}},
		{name: "counts", text: "cluster_name: lab\nmaster_count: 3\nworkers: 1", want: []string{"name: cp3", "name: worker1"}, valid: true},
		{name: "an NMState takes the shared nameservers", valid: true, want: []string{"dns-resolver: config: server: - 192.0.2.2", "has no dns-resolver"},
			text: "dns_servers: [192.0.2.2]\nhosts:\n" + strings.NewReplacer("dns-resolver: {config: {server: [192.0.2.1]}}", "", "type: ethernet", "mtu: 9000").Replace(staticHost("m0", "master", 50))},
		{name: "the installer's hosts win", files: map[string]string{"hosts": "[masters]\nold ip=192.0.2.9", "agent-config.yaml": agent(staticHost("m0", "master", 50))},
			want: []string{"hostname: m0", "old: agent-config.yaml lists the hosts too"}},
	})
}

func TestAnsibleVariables(t *testing.T) {
	checkAll(t, []importCase{
		{name: "common names", text: "cluster_name: lab\nbase_domain: lab.example\nopenshift_version: '4.20'\nrendezvous_ip: 192.0.2.50\nmachine_network_cidrs: [192.0.2.0/23]\ndns_servers: [192.0.2.1]",
			want: []string{"name: lab baseDomain: lab.example", "address: 192.0.2.50/23 nameservers: [192.0.2.1]"}, unwanted: []string{"dropped", "changed"}, valid: true},
		{name: "nested names", text: "cluster: {name: lab, baseDomain: lab.example, colour: red}\nnetwork: {gateway: 192.0.2.1}",
			want: []string{"name: lab baseDomain: lab.example", "gateway: 192.0.2.1", "cluster.colour: snowiz has no such"}},
		{name: "two names that disagree", text: "cluster_name: aa\nocp_cluster_name: bb", want: []string{"name: bb", "cluster_name: ocp_cluster_name sets it again"}},
		{name: "an empty value hides a default", files: map[string]string{"defaults/main.yml": "sno_vlan: 40", "group_vars/all": "sno_vlan: ''"}, want: []string{"sets it again"}, unwanted: []string{"vlan: 40"}},
		{name: "OKD by its name", text: "okd_version: '4.20'", want: []string{"distribution: okd"}, unwanted: []string{"pull-secret"}},
		{name: "references", text: "lab: {id: aa, dns: [192.0.2.1]}\nid: '{{ lab.id }}'\ncluster_name: 'x-{{ id | trim }}'\ndns_servers: '{{ lab.dns }}'",
			want: []string{"name: x-aa", "nameservers: [192.0.2.1]"}, unwanted: []string{"dropped"}},
		{name: "a reference to a secret", text: "vault_id: " + marker + "\ncluster_name: '{{ vault_id }}'", want: []string{"has the Jinja expression {{ vault_id }}"}},
		{name: "a reference in a circle", text: "a: '{{ b }}{{ b }}'\nb: '{{ a }}'\ncluster_name: '{{ a }}'", want: []string{"cluster_name: has the Jinja expression"}},
		{name: "a reference that differs by host", text: "[masters]\naa n=50\n[workers]\nbb n=53\n[all:vars]\nsno_ip=192.0.2.{{ n }}", want: []string{"sno_ip: has the Jinja expression {{ n }}"}},
		{name: "secrets by their files", text: "pull_secret: \"{{ lookup('file', '~/pull.json') }}\"\nssh_key_path: ~/.ssh/id.pub", want: []string{"pullSecret: file:~/pull.json", "file:~/.ssh/id.pub"}},
		{name: "a private key is no SSH key", text: "cluster_name: lab\nssh_key: ~/.ssh/id_rsa\npull_secret_file: " + marker, want: []string{"ssh_key: is neither a public key"}, unwanted: []string{"id_rsa"}},
		{name: "general names alone", text: "domain: a.example\ngateway: 192.0.2.1", want: []string{"found no install-config"}},
	})
}

func TestVariablesFolderIsNamedItself(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "group_vars")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "all"), []byte("cluster_name: lab"), 0o644); err != nil {
		t.Fatal(err)
	}
	if files, err := ReadFiles(dir, dir); err != nil || len(files) != 1 {
		t.Errorf("read %d files: %v", len(files), err)
	}
}
