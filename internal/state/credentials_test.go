package state

import (
	"testing"

	"snowiz/internal/atomicfile"
)

func TestRemovingCredentialsKeepsTheUsersFiles(t *testing.T) {
	const shared, plain = "20260101-000000-aaaaaa", "20260102-000000-bbbbbb"
	stays := map[string]bool{
		BuildFile(shared, Kubeconfig): false, BuildFile(shared, "auth/my-kubeconfig"): true, BuildFile(shared, "notes.txt"): true,
		BuildFile(shared, KnownHosts): false, BuildFile(shared, ".openshift_install_state.json"): false, BuildFile(shared, "auth/.kubeconfig.tmp-1"): false,
		BuildFile(plain, SSHKey): false, BuildFile(plain, "boot-artifacts/agent.x86_64-rootfs.img"): false,
		LeafFile("apps", "tls"): false, "pki/issued/apps/mine.key": true,
	}
	c := openCluster(t, Store{Root: t.TempDir()})
	for name := range stays {
		must(t, atomicfile.WriteTree(c.Dir, map[string][]byte{name: []byte("x")}))
	}
	must(t, c.RemoveCredentials())
	for name, want := range stays {
		if c.Has(name) != want {
			t.Errorf("%s: want it to stay: %t", name, want)
		}
	}
	if left := c.Credentials(); len(left) > 0 || c.Has(BuildFile(plain, "")) {
		t.Errorf("credentials %q, or an empty build's folder, are left", left)
	}
}
