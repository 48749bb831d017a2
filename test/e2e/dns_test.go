package e2e

import (
	"slices"
	"testing"

	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

func withBaseWildcard(w *world.World) {
	w.Records = append(w.Records, &world.Record{
		Kind: world.Public, ID: "10200009", Host: "*", Domain: world.Domain, Type: "A", Value: world.PublicAddr, TTL: 1800, Foreign: true,
	})
}

func TestInstallUnderABaseWildcardAndDestroyWithARevokedKey(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Stage(withBaseWildcard)
	before := r.Inventory()
	r.Install().Exits(0).Says("snowiz names it sno")
	if name := r.OwnVMs()[0].Guest.Image.Hostname; name != "sno" {
		t.Errorf("the node is named %s", name)
	}
	r.WritesNothing(func() { r.Install().Exits(0) })

	key := r.Now().OPNsense.KeyHash
	r.Stage(func(w *world.World) { w.OPNsense.KeyHash = "revoked" })
	r.WritesNothing(func() {
		r.Run("destroy", "--yes").Exits(3).Says("key or its secret is wrong", "snowiz destroy sno --skip local-dns")
	})
	r.Run("destroy", "sno", "--skip", "local-dns", "--yes").Exits(0).Says("remove *.apps.sno.lab.example (192.0.2.50)")
	left := slices.DeleteFunc(slices.Clone(r.Now().Records), func(record *world.Record) bool { return record.Foreign })
	if len(r.OwnVMs()) != 0 || len(left) != 4 {
		t.Fatalf("%d VMs and %d records are left, want only the firewall's four records", len(r.OwnVMs()), len(left))
	}

	r.Stage(func(w *world.World) { w.OPNsense.KeyHash = key })
	r.Run("destroy", "--yes").Exits(0)
	if after := r.Inventory(); after != before {
		t.Errorf("after the second destroy:\n%s\nbefore the install:\n%s", after, before)
	}
}
