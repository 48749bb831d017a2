package proxmox

import (
	"slices"
	"testing"
)

func TestHasIgnoresProxmoxsReformatting(t *testing.T) {
	c := Config{"net0": "virtio=52:54:00:AA:BB:CC,bridge=vmbr0,firewall=1,tag=40", "cpu": "cputype=host,flags=+aes", "memory": "current=32768", "name": "sno\n"}
	for _, want := range []struct {
		key, value string
		has        bool
	}{
		{"net0", "virtio=52:54:00:aa:bb:cc,tag=40,bridge=vmbr0", true},
		{"net0", "virtio=52:54:00:aa:bb:cc,bridge=vmbr0", false},
		{"cpu", "host", true}, {"memory", "32768", true}, {"memory", "16384", false},
		{"name", "sno", true}, {"onboot", "0", true}, {"onboot", "1", false},
	} {
		if c.Has(want.key, want.value) != want.has {
			t.Errorf("Has(%s, %s) is not %t", want.key, want.value, want.has)
		}
	}
}

func TestDrivesAreToldApart(t *testing.T) {
	c := Config{
		"scsi0": "local-lvm:vm-1-disk-1,serial=a,size=1.5T", "sata1": "/dev/disk/by-id/ata-x,size=4T", "scsihw": "virtio-scsi-single",
		"ide2": "none,media=cdrom", "scsi1": "local-lvm:vm-1-cloudinit,media=cdrom", "efidisk0": "local-lvm:vm-1-disk-0",
		"unused0": "local-lvm:vm-1-disk-2", "hostpci0": "0000:01:00", "usb0": "spice",
	}
	keys := func(drives []Drive) (keys []string) {
		for _, d := range drives {
			keys = append(keys, d.Key)
		}
		return keys
	}
	for kind, pair := range map[string][2][]string{
		"disks": {keys(c.Disks()), {"sata1", "scsi0"}}, "CDs": {keys(c.CDs()), {"ide2"}},
		"detached": {keys(c.Detached()), {"unused0"}}, "passed through": {c.PassedThrough(), {"hostpci0", "sata1"}},
	} {
		if !slices.Equal(pair[0], pair[1]) {
			t.Errorf("%s: %v, want %v", kind, pair[0], pair[1])
		}
	}
	if d := c.Drive("scsi0"); d.Size != 3<<39 || d.Serial != "a" || d.Storage() != "local-lvm" {
		t.Errorf("%+v", d)
	}
}
