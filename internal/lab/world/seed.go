package world

import (
	"net/netip"
	"time"
)

// TokenID is the lab's Proxmox API token.
const TokenID = "snowiz@pve!wizard"

// Privileges returns what the token holds in a new lab, on "/".
func Privileges() []string {
	return []string{
		"Datastore.Allocate", "Datastore.AllocateSpace", "Datastore.AllocateTemplate", "Datastore.Audit",
		"Pool.Audit", "SDN.Audit", "SDN.Use", "Sys.AccessNetwork", "Sys.Audit",
		"VM.Allocate", "VM.Audit", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Cloudinit", "VM.Config.Disk",
		"VM.Config.HWType", "VM.Config.Memory", "VM.Config.Network", "VM.Config.Options",
		"VM.GuestAgent.Audit", "VM.Monitor", "VM.PowerMgmt", "VM.Snapshot",
	}
}

// Seed returns a homelab in use, with room for several clusters. It accepts no
// credentials yet, and its resolver has not been started.
func Seed() World {
	return World{
		VMs: seedVMs(),
		ISOs: []*ISO{{
			Volume: "local:iso/debian-13.1.0-amd64-netinst.iso", Node: "pve1", Size: 783 * MiB,
			CopyEnds: time.Date(2025, 9, 14, 10, 0, 0, 0, time.UTC), Foreign: true,
		}},
		Records:  seedRecords(),
		Proxmox:  seedProxmox(),
		OPNsense: OPNsense{Version: "26.7.2", Privileges: []string{"page-services-unbound"}},
		DME: DME{
			Zones:  []Zone{{ID: 870001, Name: Domain}, {ID: 870002, Name: "example.net"}},
			NextID: 10200010, PageSize: 100, Limit: 150, Window: 5 * time.Minute,
		},
		Network: Network{
			Live:            addrs("192.0.2.21"),
			PublicResolvers: addrs("1.1.1.1", "8.8.8.8", "9.9.9.9"),
			Workstation:     addrs(WorkstationAddr),
		},
		Mirror: Mirror{
			Streams: map[string]int{
				"4.14": 58, "4.15": 59, "4.16": 55, "4.17": 46, "4.18": 52, "4.19": 42, "4.20": 33, "4.21": 28, "4.22": 9, "5.0": 1,
			},
			OKD: []string{
				"4.23.0-okd-scos.ec.2", "4.22.0-okd-scos.9", "4.22.0-okd-scos.8", "4.22.0-okd-scos.ec.14",
				"4.21.0-okd-scos.9", "4.21.0-okd-scos.11", "4.20.0-okd-scos.9", "4.20.0-okd-scos.17", "4.20.0-okd-scos.ec.19",
				"4.19.0-okd-scos.9", "4.19.0-okd-scos.19", "4.18.0-okd-scos.10", "4.17.0-okd-scos.3", "4.16.0-okd-scos.1",
			},
			InstallerSize: 256 * KiB, ClientSize: 64 * KiB, ISOSize: 2 * MiB,
		},
	}
}

func seedProxmox() Proxmox {
	const flags = "fpu cx8 cmov mmx fxsr sse sse2 syscall lm pni ssse3 fma cx16 sse4_1 sse4_2 movbe popcnt aes xsave avx f16c lahf_lm svm abm bmi1 avx2 bmi2"
	return Proxmox{
		Version: "9.2.11",
		Nodes: []*Node{
			{Name: "pve1", CPUs: 48, CPUFlags: flags, Memory: 256 * GiB, FreeMemory: 228 * GiB, FreeRoot: 78 * GiB},
			{Name: "pve2", CPUs: 12, CPUFlags: flags, Memory: 64 * GiB, FreeMemory: 58 * GiB, FreeRoot: 61 * GiB},
		},
		Storages: []*Storage{
			{Name: "local", Type: "dir", Content: []string{"iso", "vztmpl", "backup", "import"}, Total: 94 * GiB, Free: 78 * GiB},
			{Name: "local-lvm", Type: "lvmthin", Content: []string{"images", "rootdir"}, Total: 1710 * GiB, Free: 1480 * GiB},
			{Name: "tank", Type: "nfs", Content: []string{"images", "iso", "backup"}, Total: 3600 * GiB, Free: 940 * GiB, Shared: true},
		},
		Bridges: []*Bridge{{Name: "vmbr0", Ports: "eno1", VLANAware: true, VIDs: "2-4094"}, {Name: "vmbr1"}},
		Pools:   []*Pool{{Name: "lab"}},
		Token:   Token{ID: TokenID, Separated: true, UserACL: ACL{"/": Privileges()}, TokenACL: ACL{"/": Privileges()}},
	}
}

// seedVMs returns one VM that runs, and one that is fit to be installed into.
func seedVMs() []*VM {
	return []*VM{{
		ID: 100, Node: "pve1", Running: true, Foreign: true,
		Config: map[string]string{
			"name": "nas", "cores": "4", "memory": "16384", "ostype": "l26", "onboot": "1", "boot": "order=scsi0",
			"scsihw": "virtio-scsi-single", "scsi0": "local-lvm:vm-100-disk-0,size=64G",
			"net0": "virtio=BC:24:11:00:01:00,bridge=vmbr0", "smbios1": "uuid=5d0c7a3e-41b8-4c55-9a0e-000000000100",
		},
		Disks: []*Disk{{Volume: "local-lvm:vm-100-disk-0", Size: 64 * GiB, Foreign: true}},
	}, {
		ID: 101, Node: "pve1", Foreign: true,
		Config: map[string]string{
			"name": "spare", "cores": "8", "memory": "32768", "cpu": "host", "ostype": "l26", "machine": "q35", "bios": "ovmf",
			"efidisk0": "local-lvm:vm-101-disk-0,efitype=4m,pre-enrolled-keys=0,size=4M", "boot": "order=scsi0;ide2",
			"scsihw": "virtio-scsi-single", "scsi0": "local-lvm:vm-101-disk-1,size=120G", "ide2": "none,media=cdrom",
			"net0": "virtio=BC:24:11:00:01:01,bridge=vmbr0,tag=40", "smbios1": "uuid=5d0c7a3e-41b8-4c55-9a0e-000000000101",
		},
		Disks: []*Disk{
			{Volume: "local-lvm:vm-101-disk-0", Size: 4 * MiB, Foreign: true},
			{Volume: "local-lvm:vm-101-disk-1", Size: 120 * GiB, Foreign: true},
		},
	}}
}

func seedRecords() []*Record {
	const uuid = "7c1e52aa-90d3-4f6b-8c21-00000000000"
	records := []*Record{
		{Kind: Override, ID: uuid + "1", Host: "pve", Domain: Domain, Type: "A", Value: ProxmoxAddr, Description: "Proxmox"},
		{Kind: Alias, ID: uuid + "2", Host: "pve1", Domain: Domain, Parent: uuid + "1"},
		{Kind: Override, ID: uuid + "3", Host: "registry", Domain: Domain, Type: "A", Value: RegistryAddr},
		{Kind: Override, ID: uuid + "4", Host: "nas", Domain: Domain, Type: "A", Value: "192.0.2.21"},
		{Kind: Forward, ID: uuid + "5", Domain: "office.example", Value: "192.0.2.21"},
		{Kind: Public, ID: "10200001", Domain: Domain, Type: "A", Value: PublicAddr, TTL: 1800},
		{Kind: Public, ID: "10200002", Host: "www", Domain: Domain, Type: "A", Value: PublicAddr, TTL: 1800},
		{Kind: Public, ID: "10200003", Domain: Domain, Type: "TXT", Value: `"v=spf1 -all"`, TTL: 3600},
	}
	for _, r := range records {
		r.Foreign = true
	}
	return records
}

func addrs(texts ...string) []netip.Addr {
	list := make([]netip.Addr, len(texts))
	for i, text := range texts {
		list[i] = netip.MustParseAddr(text)
	}
	return list
}
