package openshift

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestManifestsGetNamesThatTheAgentTakes(t *testing.T) {
	given, want := map[string][]byte{}, map[string][]byte{}
	for name, safe := range map[string]string{
		"my file.yaml": "my-file-2.yaml", "my-file.yaml": "my-file.yaml", ".hidden.yml": "hidden.yml", ".yaml": "manifest.yaml", "a.b.yaml": "a.b.yaml",
	} {
		given[name], want["openshift/"+safe] = []byte(name), []byte(name)
	}
	if got := manifestFiles(given); !reflect.DeepEqual(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestInstallConfigHasWhatTheInstallerInsistsOn(t *testing.T) {
	c := full()
	bundle := string(c.TrustBundle)
	c.TrustBundle, c.BaselineCapability = []byte("subject=lab\n"+bundle+"# the end\n"), ""
	if got := c.installConfig(); got.TrustBundle != bundle || got.Capabilities.Baseline != "vCurrent" {
		t.Errorf("trust bundle %q, baseline %q", got.TrustBundle, got.Capabilities.Baseline)
	}
}

func TestStandInAppliesNameserversOverDHCP(t *testing.T) {
	for families, ipv6 := range map[int]string{1: "method=disabled", 2: "method=auto"} {
		c := full().Hosts[0]
		c.DHCP, c.DualStack = true, families > 1
		text, _ := c.networkText()
		path := filepath.Join(t.TempDir(), "state.yaml")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		var out bytes.Buffer
		StandIn([]string{"gc", path}, &out, &out)
		keyfile := strings.Join(strings.Fields(out.String()), " ")
		for _, want := range []string{"[ipv4] method=auto", "ignore-auto-dns=true dns=192.0.2.1;192.0.2.2 dns-search=lab.example", "[ipv6] " + ipv6} {
			if !strings.Contains(keyfile, want) {
				t.Errorf("%q lacks %q", keyfile, want)
			}
		}
	}
}
