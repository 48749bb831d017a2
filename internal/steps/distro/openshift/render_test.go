package openshift

import (
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/answers/importer"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/records"
)

func TestImportedNetworksReachTheImage(t *testing.T) {
	for name, wanted := range map[string][]string{
		"two-cards":    {`interfaces: - name: lan0 macAddress: "02:00:00:00:0a:01"`},
		"dhcp-own-dns": {"dhcp: true auto-dns: false ipv6: enabled: false", "server: - 198.18.0.53"},
		"host-route":   {"prefix-length: 32", "next-hop-address: 198.18.4.1"},
	} {
		files, _ := importer.ReadFiles("testdata/imports/" + name + ".yaml")
		imported, _, err := importer.Import(files)
		if err != nil {
			t.Fatal(err)
		}
		draft, _ := answers.Read("answers.yaml", append(imported,
			"proxmox: {url: pve.example, tokenID: a@pve!b, tokenSecret: c, node: pve1, storage: fast, isoStorage: local, bridge: vmbr0}\n"...))
		draft.Set("cluster.distribution", "okd")
		draft.Set("cluster.version", "4.20")
		draft.Set("cluster.pullSecret", "")
		resolved, problems := draft.Resolve(answers.Sources{})
		folder, err := state.Store{Root: t.TempDir()}.OpenReadOnly("attic")
		if err != nil || len(problems) > 0 {
			t.Fatalf("%s: %v %v", name, err, problems)
		}
		c := &cluster.Cluster{Answers: resolved, State: folder}
		rendered, err := New(c, machine.NewGroup(c, Boot(resolved)), records.New(c, DNSNeeds(resolved))).Render()
		config := strings.Join(strings.Fields(string(rendered[openshift.AgentConfigFile])), " ")
		for _, want := range wanted {
			if !strings.Contains(config, want) {
				t.Errorf("%s: %s\nlacks %q (error: %v)", name, config, want, err)
			}
		}
	}
}
