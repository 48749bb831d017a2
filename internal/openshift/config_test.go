package openshift

import (
	"bytes"
	"flag"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"snowiz/internal/secret"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(path); !bytes.Equal(got, want) {
		t.Errorf("%s differs; -update rewrites it. Got:\n%s", path, got)
	}
}

func prefixes(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

// full has every setting, and values that a careless encoder would turn into numbers or booleans.
func full() Config {
	return Config{
		Name: "no", BaseDomain: "lab.example", PullSecret: secret.New(`{"auths":{"fake":{"auth":"aWQ6cGFzcwo="}}}`),
		SSHKeys: []string{"ssh-ed25519 AAAA one: #1", "ssh-ed25519 BBBB two"},
		Machine: prefixes("192.0.2.0/24", "2001:db8::/64"), Pods: prefixes("10.128.0.0/14", "fd01::/48"), Services: prefixes("172.30.0.0/16", "fd02::/112"), HostPrefix: 23,
		HTTPProxy: secret.New("http://proxy.lab.example:3128"), NoProxy: []string{".lab.example", "192.0.2.1"},
		Mirrors:     []Mirror{{"quay.io/openshift-release-dev", []string{"registry.lab.example/ocp"}}},
		TrustBundle: []byte("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"), BaselineCapability: "None", Capabilities: []string{"Ingress"},
		Hosts: []Host{{
			Hostname: "1e3", MAC: "52:54:00:00:00:50", DiskSerial: "snowiz-00000000s0",
			Address: netip.MustParsePrefix("192.0.2.50/24"), Gateway: netip.MustParseAddr("192.0.2.1"),
			Nameservers:   []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")},
			SearchDomains: []string{"lab.example"},
		}},
		NTP: []string{"time.lab.example"}, Minimal: true,
		Manifests: map[string][]byte{"99-extra.yaml": []byte("kind: ConfigMap\n")},
	}
}

func TestFiles(t *testing.T) {
	files, err := full().Files()
	if err != nil || len(files) != 3 || files["openshift/99-extra.yaml"] == nil {
		t.Fatalf("%d files, error %v", len(files), err)
	}
	golden(t, InstallConfigFile, files[InstallConfigFile])
	golden(t, AgentConfigFile, files[AgentConfigFile])
}

func TestStandInTakesOnlyWhatSnowizWrites(t *testing.T) {
	text, _ := full().Hosts[0].networkText()
	gc := func(state string) (code int, stdout, stderr string) {
		path := filepath.Join(t.TempDir(), "state.yaml")
		if err := os.WriteFile(path, []byte(state), 0o600); err != nil {
			t.Fatal(err)
		}
		var out, complaint bytes.Buffer
		return StandIn([]string{"gc", path}, &out, &complaint), out.String(), complaint.String()
	}
	code, out, complaint := gc(string(text))
	if code != 0 {
		t.Fatal(complaint)
	}
	golden(t, "keyfile.yaml", []byte(out))
	for old, changed := range map[string]string{
		"type: ethernet": "type: bond", "dhcp: false": "dhcp: true", "state: up": "state: up\n  mtu: 9000",
		"0.0.0.0/0": "10.0.0.0/8", "enabled: false": "enabled: true", "- lab.example": `- "a\nb=c"`,
	} {
		if code, out, complaint := gc(strings.Replace(string(text), old, changed, 1)); code == 0 || out != "" || !strings.HasPrefix(complaint, "Error:") {
			t.Errorf("with %q: exit %d, %q", changed, code, out+complaint)
		}
	}
}

func TestArchiveNames(t *testing.T) {
	for want, tool := range map[string]Tool{
		"openshift-install-linux-4.20.33.tar.gz":      {Name: Installer, OS: "linux", Arch: "amd64"},
		"openshift-client-linux-arm64-4.20.33.tar.gz": {Name: Client, OS: "linux", Arch: "arm64"},
		"openshift-client-mac-4.20.33.tar.gz":         {Name: Client, OS: "darwin", Arch: "amd64"},
		"openshift-install-mac-arm64-4.20.33.tar.gz":  {Name: Installer, OS: "darwin", Arch: "arm64"},
		"": {Name: Installer, OS: "linux", Arch: "riscv64"},
	} {
		tool.Version = "4.20.33"
		if got, err := tool.Archive(); got != want || (err != nil) != (want == "") {
			t.Errorf("%+v: %q, %v", tool, got, err)
		}
	}
}
