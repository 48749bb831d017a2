package e2e

import (
	"testing"

	"snowiz/test/rig"
)

func TestEachFaultIsExplained(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault string
		code  int
		says  []string
	}{
		{"slow-install", 0, []string{"starts the watcher again"}},
		{"api-reboot", 0, []string{"its API is rebooting"}},
		{"no-network", 1, []string{"Nothing answers at 192.0.2.50 on bridge vmbr0, VLAN 40", "console=kvm", "no progress for"}},
		{"no-registry", 1, []string{"it cannot pull images", "the gateway 192.0.2.1", "DNS servers 192.0.2.1", "proxy"}},
		{"pull-fails", 1, []string{"The node fails a validation: Failed to fetch container images", "gateway, DNS, proxy"}},
		{"validation-stall", 1, []string{"The node fails a validation", "no progress for"}},
		{"iso-reboot", 1, []string{"The ISO booted again", "boot order"}},
		{"slow-disk", 1, []string{"The storage local-lvm is too slow", "authentication"}},
		{"workstation-dns", 0, []string{"this workstation", "api.sno.lab.example", "192.0.2.50"}},
		{"upload-413", 1, []string{"a proxy in front of Proxmox limits", "https://pve.lab.example:8006"}},
		{"unbound-down", 1, []string{"Unbound"}},
		{"vm-stopped", 1, []string{"was stopped during the install"}},
		{"vm-deleted", 1, []string{"was deleted during the install", "rebuild"}},
	} {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			if c.fault == "upload-413" {
				r.Answer("proxmox.url", "https://pve.lab.example:443")
			}
			args := []string{"--demo-fault", c.fault, "--demo-time=3s"}
			if c.code != 0 {
				args = append(args, "--stall-timeout=4s")
			}
			r.Install(args...).Exits(c.code).Says(c.says...).Omits("fails a validation: Host couldn't synchronize")
			if c.fault == "vm-deleted" {
				r.WritesNothing(func() { r.Install().Exits(3).Says("VM is gone") })
				r.Run("rebuild", "--yes").Exits(0)
			}
			r.Install().Exits(0).Says("sno.lab.example runs")
			if vms := len(r.OwnVMs()); vms != 1 {
				t.Errorf("%d VMs, want 1", vms)
			}
		})
	}
}
