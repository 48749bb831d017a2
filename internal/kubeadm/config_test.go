package kubeadm

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func settings(documents string) Settings {
	return Settings{
		ClusterName: "1e3", NodeName: "node1.lab.example", Version: "1.34.3", Address: netip.MustParseAddr("192.0.2.50"), APIName: "api.k8s.lab.example",
		Pods: []netip.Prefix{netip.MustParsePrefix("10.244.0.0/16")}, Services: []netip.Prefix{netip.MustParsePrefix("10.96.0.0/12")},
		HostPrefix: 24, DNSDomain: "cluster.local", Token: NewToken(), Documents: []byte(documents),
	}
}

func TestUserDocumentsMergeOverOurs(t *testing.T) {
	config, err := settings(`
---
kind: ClusterConfiguration
apiServer: {certSANs: [k8s.example.net]}
networking: {dnsDomain: cluster.local}
controllerManager: {extraArgs: [{name: node-cidr-mask-size, value: "25"}]}
proxy: {disabled: true}
etcd:
---
kind: InitConfiguration
nodeRegistration: {kubeletExtraArgs: [{name: v, value: "yes"}]}
`).Render()
	if err != nil {
		t.Fatal(err)
	}
	var documents []mapping
	if err := yaml.Load(config.files["kubeadm.yaml"], &documents, yaml.WithAllDocuments()); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		document   int
		path, want string
	}{
		{0, "nodeRegistration.name", "node1.lab.example"},
		{0, "nodeRegistration.taints", "[]"},
		{0, "nodeRegistration.kubeletExtraArgs", "[map[name:node-ip value:192.0.2.50] map[name:v value:yes]]"},
		{1, "clusterName", "1e3"},
		{1, "networking.podSubnet", "10.244.0.0/16"},
		{1, "controllerManager.extraArgs", "[map[name:node-cidr-mask-size value:25]]"},
		{2, "cgroupDriver", "cgroupfs"},
	} {
		if got := fmt.Sprint(lookUp(documents[c.document], c.path)); got != c.want {
			t.Errorf("%s is %s, want %s", c.path, got, c.want)
		}
	}
	// kubeadm reads YAML 1.1, in which a bare yes is a boolean.
	if strings.Contains(string(config.files["kubeadm.yaml"]), "value: yes") {
		t.Error("a text was written as a boolean")
	}
	if want := []string{"192.0.2.50", "api.k8s.lab.example", "k8s.example.net"}; !slices.Equal(config.APINames, want) || !config.OwnProxy || config.OwnDNS {
		t.Errorf("got %+v", config)
	}
}

func TestControlPlaneEndpoint(t *testing.T) {
	for _, c := range []struct {
		shared          bool
		documents, want string
	}{
		{true, "", "192.0.2.50"},
		{true, "{kind: ClusterConfiguration, controlPlaneEndpoint: lb.lab.example}", "lb.lab.example"},
		{false, "", "<nil>"},
	} {
		s := settings(c.documents)
		if c.shared {
			s.Endpoint = s.Address
		}
		config, err := s.Render()
		var documents []mapping
		if err == nil {
			err = yaml.Load(config.files[configName], &documents, yaml.WithAllDocuments())
		}
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(documents[1]["controlPlaneEndpoint"]); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestRefusedInput(t *testing.T) {
	for documents, want := range map[string]string{
		"kind: JoinConfiguration": `the kind "JoinConfiguration"`,
		"{kind: InitConfiguration, apiVersion: kubeadm.k8s.io/v1beta3}":     "kubeadm config migrate",
		"{kind: ClusterConfiguration, networking: {podSubnet: 10.0.0.0/8}}": "set network.pods",
		"{kind: ClusterConfiguration, certificatesDir: /srv/pki}":           "cannot set certificatesDir",
		"{kind: InitConfiguration, nodeRegistration: {name: other}}":        "set node.hostname",
		"- a list": "document 1",
	} {
		if _, err := settings(documents).Render(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", documents, err, want)
		}
	}
	s := settings("")
	s.Patches = map[string][]byte{"etcd0+json.yaml": nil, "apiserver.yaml": nil}
	if _, err := s.Render(); err == nil || !strings.Contains(err.Error(), `ignore "apiserver.yaml"`) {
		t.Errorf("a misnamed patch: got %v", err)
	}
}

func TestConfiguredSeesAChangedOrRemovedPatch(t *testing.T) {
	s := settings("")
	s.Patches = map[string][]byte{"etcd.yaml": []byte("a")}
	config, _ := s.Render()
	var listing string
	for name, content := range config.files {
		listing += fmt.Sprintf("file %s  %s%s\n", Digest(content), configDir, name)
	}
	report := parseReport(listing)
	for patch, want := range map[string]bool{"a": true, "b": false, "": false} {
		if s.Patches["etcd.yaml"] = []byte(patch); patch == "" {
			s.Patches = nil
		}
		if config, _ := s.Render(); report.Configured(config) != want {
			t.Errorf("patch %q: configured is not %t", patch, want)
		}
		s.Patches = map[string][]byte{}
	}
}

func TestTokenHasKubeadmsShape(t *testing.T) {
	if token := NewToken(); !regexp.MustCompile(`^`+TokenID(token)+`\.[a-z0-9]{16}$`).MatchString(token.Reveal()) || len(TokenID(token)) != 6 {
		t.Fatal(token.Reveal())
	}
}
