package answers

import (
	"slices"
	"strings"
	"testing"
)

func TestAddonRules(t *testing.T) {
	const (
		machine = `
node: {address: 192.0.2.50/24, gateway: 192.0.2.1, nameservers: [192.0.2.1]}
proxmox: {url: pve.example, tokenID: a@pve!b, tokenSecret: c, node: pve1, storage: fast, isoStorage: local, bridge: vmbr0}
`
		openShift  = machine + `cluster: {name: a, baseDomain: lab.example, version: "4.20", pullSecret: '{"auths":{"quay.io":{"auth":"YTpi"}}}'}` + "\n"
		okd        = machine + "cluster: {name: a, baseDomain: lab.example, version: '4.20', distribution: okd}\n"
		kubernetes = machine + "cluster: {name: a, baseDomain: lab.example, distribution: kubernetes}\n"
		backup     = "\nbackup: {dir: /backup}"
	)
	for text, want := range map[string]string{
		openShift + "storage: {size: 200 GB}":                                                      "",
		openShift + "storage: {size: 5GiB}":                                                        "the least is 10GiB",
		openShift + "storage: {proxmoxStorage: tank}":                                              "used only with storage.size",
		openShift + "storage: {size: 10GiB}\nregistry: {enabled: true}":                            "too small for a registry of 100GiB",
		openShift + "login: {users: [{name: Anna.B@lab.example, password: 123456}]}":               "",
		openShift + "login: {users: [{name: 'a:b'}]}":                                              "is not a user name",
		openShift + "login: {users: [{name: ../a}]}":                                               "is not a user name",
		openShift + "login: {users: [{name: KubeAdmin}]}":                                          "the installer's own account",
		openShift + "login: {users: [{name: a}, {name: a}]}":                                       "the user a is already in",
		openShift + "login: {users: [{name: anna}, {name: Anna}]}":                                 "the user anna is already in",
		openShift + "login: {users: [{name: a, password: " + strings.Repeat("é", 37) + "}]}":       "has 74 bytes",
		openShift + "login: {removeKubeadmin: true}" + backup:                                      "would leave no administrator",
		openShift + "login: {removeKubeadmin: true, users: [{name: a}]}" + backup:                  "would leave no administrator",
		openShift + "login: {removeKubeadmin: true, users: [{name: a, admin: true}]}":              "needs backup.dir",
		openShift + "login: {removeKubeadmin: true, users: [{name: a, admin: yes}]}" + backup:      "",
		okd + "storage: {size: 50GiB}":                                                             "add `operators: [{name: lvms-operator, catalog: okderators}]`",
		okd + "storage: {size: 50GiB}\noperators: [{name: lvms-operator, catalog: my-own-mirror}]": "",
		okd + "operators: [{name: openshift-gitops-operator}]":                                     "write `{name: gitops-operator, catalog: okderators}`",
		okd + "operators: [{name: kubevirt-hyperconverged}]":                                       "write `{name: community-kubevirt-hyperconverged}`",
		kubernetes + "storage: {size: 50GiB}":                                                      "kubernetes.charts",
		kubernetes + "login: {users: [{name: a}]}":                                                 "kubernetes.charts",
		kubernetes + "operators: [{name: a}]":                                                      "kubernetes.charts",
	} {
		draft, problems := Read("answers.yaml", []byte(text))
		_, more := draft.Resolve(Sources{})
		if problems = append(problems, more...); len(problems) != min(len(want), 1) || !strings.Contains(problems.Error(), want) {
			t.Errorf("%s\ngives %q, want %q", strings.TrimPrefix(text, machine), problems.Error(), want)
		}
	}
}

func TestNearMatches(t *testing.T) {
	names := []string{GitOps, "grafana-operator", "cert-manager", "openshift-cert-manager-operator", LVMStorage}
	for name, want := range map[string][]string{
		"gitops": {GitOps}, "grafna-operator": {"grafana-operator"}, "lvm-operator": {LVMStorage}, "database": nil,
		"cert-manager-operator": {"cert-manager", "openshift-cert-manager-operator"},
	} {
		if got := NearMatches(name, names); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
