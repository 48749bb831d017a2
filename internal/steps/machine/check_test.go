package machine

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/proxmox"
)

func TestProxmoxChecksOnUntidyHosts(t *testing.T) {
	t.Parallel()
	const stop, warn, pass = engine.VerdictStop, engine.VerdictWarn, engine.VerdictPass
	zfs := func(sparse bool) func(*world.Proxmox) {
		return func(p *world.Proxmox) {
			s := p.Storage("local-lvm")
			s.Type, s.Sparse, s.Free = "zfspool", sparse, 50*world.GiB
		}
	}
	onPVE2 := []string{"proxmox.node", "pve2"}
	g := newVMRig(t)
	secretHash := g.now().Proxmox.Token.SecretHash
	for _, c := range []struct {
		name    string
		answers []string
		stage   func(*world.Proxmox)
		check   string
		verdict engine.Verdict
		says    string
	}{
		{"a node without statistics", nil, func(p *world.Proxmox) { p.Nodes[0].NoStatistics = true }, "proxmox", pass, ""},
		{"an offline node", onPVE2, func(p *world.Proxmox) { p.Nodes[1].Offline = true }, "proxmox", stop, "pve2 is offline"},
		{"a vnet with only SDN.Use", []string{"proxmox.bridge", "vx1", "proxmox.vlan", ""}, func(p *world.Proxmox) {
			p.Bridges = append(p.Bridges, &world.Bridge{Name: "vx1", Zone: "overlay"})
			p.Token.Revoke("SDN.Use", "SDN.Audit")
			p.Token.UserACL["/sdn/zones/overlay/vx1"], p.Token.TokenACL["/sdn/zones/overlay/vx1"] = []string{"SDN.Use"}, []string{"SDN.Use"}
		}, "rights", pass, ""},
		{"the dialled node is full", onPVE2, func(p *world.Proxmox) { p.Nodes[0].FreeRoot = world.GiB }, "iso-storage", stop, "root file system of pve1"},
		{"the other node's root does not matter", append(onPVE2, "proxmox.isoStorage", "tank"), func(p *world.Proxmox) { p.Nodes[1].FreeRoot = world.GiB }, "iso-storage", pass, ""},
		{"thick ZFS short of room", nil, zfs(false), "storage", stop, "50 GiB"},
		{"sparse ZFS short of room", nil, zfs(true), "storage", warn, "50 GiB"},
		{"VLAN 1", []string{"proxmox.vlan", "1"}, func(*world.Proxmox) {}, "bridge", pass, ""},
		{"a disk image on 8.3", kubernetesAnswers(), func(p *world.Proxmox) { p.Version = "8.3.5" }, "iso-storage", stop, "needs 8.4"},
		{"a disk image on 8.4", kubernetesAnswers(), func(p *world.Proxmox) { p.Version = "8.4.2" }, "iso-storage", pass, ""},
		{"an ISO on 8.3", nil, func(p *world.Proxmox) { p.Version = "8.3.5" }, "iso-storage", pass, ""},
	} {
		g.answer(c.answers...)
		g.edit(func(w *world.World) {
			w.Proxmox = world.Seed().Proxmox
			w.Proxmox.Token.SecretHash = secretHash
			c.stage(&w.Proxmox)
		})
		if o := g.check(c.check); o.Verdict != c.verdict || !strings.Contains(o.Text, c.says) {
			t.Errorf("%s: got %+v, want %s with %q", c.name, o, c.verdict, c.says)
		}
	}
}

func TestOtherVMsAreReadOnceAndNodesThatAreDownNever(t *testing.T) {
	t.Parallel()
	answers := []string{"node.mac", "52:54:00:00:00:50"}
	g, cache := newVMRig(t, answers...), &proxmox.Cache{}
	g.edit(func(w *world.World) {
		w.Proxmox.Nodes[1].Offline = true
		w.Proxmox.Nodes = append(w.Proxmox.Nodes, &world.Node{Name: "pve3", Offline: true, Unresolvable: true})
		for i := range 40 {
			node := []string{"pve1", "pve2", "pve3", "removed"}[i%4]
			w.VMs = append(w.VMs, &world.VM{ID: 200 + i, Node: node, Foreign: true, Config: map[string]string{"name": fmt.Sprint("vm", i)}})
		}
	})
	for range 2 { // as a rebuild's dry run, or a page of the wizard, comes before the install
		g.answer(answers...)
		g.VMs = cache
		outcomes := engine.RunChecks(t.Context(), engine.SelectChecks(Checks(g.group, func(*VM) Extras { return Extras{} }), nil, nil), g.Pace.Check)
		if i := slices.IndexFunc(outcomes, func(o engine.Outcome) bool { return o.Verdict != engine.VerdictPass }); i >= 0 {
			t.Fatalf("%+v", outcomes[i])
		}
	}
	g.must(g.installed().destroy())
	reads := g.count(func(_, path string, _ int) bool { return strings.Contains(path, "/qemu/2") })
	elsewhere := g.count(func(_, path string, _ int) bool {
		return strings.Contains(path, "/nodes/") && !strings.Contains(path, "/nodes/pve1/")
	})
	if reads != 10 || elsewhere != 0 {
		t.Errorf("%d reads of the 10 other VMs on pve1, and %d requests to nodes that are down", reads, elsewhere)
	}
}
