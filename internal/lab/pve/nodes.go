package pve

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/lab/world"
)

// clusterAPI describes the Proxmox cluster: its version, nodes, networks and permissions.
type clusterAPI struct{ *call }

func (c clusterAPI) version() (any, error) {
	version := c.w.Proxmox.Version
	return object{"version": version, "release": version[:max(strings.LastIndex(version, "."), 0)], "repoid": "5ac30304265fbd8e"}, nil
}

func (c clusterAPI) nextID() (any, error) {
	if text, given := c.params["vmid"]; given {
		if c.w.VM(c.integer("vmid")) != nil {
			return nil, invalid("vmid", "VM %s already exists", text)
		}
		return text, nil
	}
	id := 100
	for c.w.VM(id) != nil {
		id++
	}
	return strconv.Itoa(id), nil // a string, whatever the schema says
}

func (c clusterAPI) freeMemory(n *world.Node) int64 {
	free := n.FreeMemory
	for _, vm := range c.w.VMs {
		if vm.Node == n.Name && vm.Running && !vm.Foreign {
			free -= vm.Memory()
		}
	}
	return max(free, 0)
}

func (c clusterAPI) describeNode(n *world.Node) object {
	entry := object{"id": "node/" + n.Name, "type": "node", "node": n.Name, "status": "online", "level": "", "ssl_fingerprint": c.fingerprint}
	switch {
	case n.Offline:
		entry["status"] = "offline"
	case n.NoStatistics:
		entry["status"] = "unknown"
	case c.token().has("/nodes/"+n.Name, "Sys.Audit"):
		maps.Copy(entry, object{"maxcpu": n.CPUs, "cpu": 0.04, "maxmem": n.Memory, "mem": n.Memory - c.freeMemory(n), "uptime": 1209600})
	}
	return entry
}

func (c clusterAPI) nodes() (any, error) {
	var list []object
	for _, n := range slices.Backward(c.w.Proxmox.Nodes) { // the order is arbitrary
		list = append(list, c.describeNode(n))
	}
	return list, nil
}

func (c clusterAPI) nodeStatus() (any, error) {
	n, free := c.node, c.freeMemory(c.node)
	memory := object{"total": n.Memory, "used": n.Memory - free, "free": free}
	if c.w.Proxmox.Major() >= 9 {
		memory["available"] = free
	}
	const rootSize = 94 * world.GiB
	return object{
		"pveversion": "pve-manager/" + c.w.Proxmox.Version + "/5ac30304265fbd8e",
		"cpu":        0.04, "loadavg": []string{"0.41", "0.38", "0.35"}, "uptime": 1209600, "memory": memory,
		"cpuinfo": object{"cpus": n.CPUs, "cores": n.CPUs / 2, "sockets": 1, "model": "Simulated CPU", "mhz": "2900.000", "hvm": "1", "flags": n.CPUFlags},
		"rootfs":  object{"total": rootSize, "used": rootSize - n.FreeRoot, "free": n.FreeRoot, "avail": n.FreeRoot},
	}, c.token().require("/nodes/"+n.Name, "Sys.Audit")
}

func (c clusterAPI) clusterStatus() (any, error) {
	p := c.w.Proxmox
	list := []object{{"id": "cluster", "type": "cluster", "name": "lab", "nodes": len(p.Nodes), "quorate": boolToInt(!p.NoQuorum), "version": 2}}
	for i, n := range p.Nodes {
		list = append(list, object{
			"id": "node/" + n.Name, "type": "node", "name": n.Name, "nodeid": i + 1, "level": "",
			"ip": fmt.Sprintf("192.0.2.%d", 10+i), "local": boolToInt(i == 0), "online": boolToInt(!n.Offline),
		})
	}
	return list, c.token().require("/", "Sys.Audit")
}

func (c clusterAPI) resources() (any, error) {
	wanted := func(kind string) bool { return c.params["type"] == "" || c.params["type"] == kind }
	list := []object{}
	for _, vm := range c.w.VMs {
		if !wanted("vm") || !c.token().has(vmPath(vm.ID), "VM.Audit") {
			continue
		}
		entry := vmAPI(c).describeVM(vm)
		// These come from periodic statistics, which have not yet seen a new VM, and which a silent node does not send.
		if n := c.w.Proxmox.Node(vm.Node); n == nil || n.Offline || n.NoStatistics || c.now.Before(vm.Created.Add(5*c.settings.TaskTime)) {
			entry = object{"vmid": vm.ID, "status": "unknown"}
		}
		maps.Copy(entry, object{"id": fmt.Sprint("qemu/", vm.ID), "type": "qemu", "node": vm.Node})
		if vm.Pool != "" {
			entry["pool"] = vm.Pool
		}
		list = append(list, entry)
	}
	for _, n := range c.w.Proxmox.Nodes {
		if wanted("node") {
			list = append(list, c.describeNode(n))
		}
		for _, s := range c.w.Proxmox.Storages {
			if wanted("storage") && c.token().has("/storage/"+s.Name, "Datastore.Audit") {
				list = append(list, object{
					"id": "storage/" + n.Name + "/" + s.Name, "type": "storage", "node": n.Name, "storage": s.Name, "status": "available",
					"plugintype": s.Type, "content": strings.Join(s.Content, ","), "shared": boolToInt(s.Shared),
					"maxdisk": s.Total, "disk": s.Total - c.freeSpace(s, n.Name),
				})
			}
		}
	}
	return list, nil
}

func (c clusterAPI) network() (any, error) {
	kind := c.params["type"]
	list := []object{}
	if kind == "" || kind == "eth" {
		list = append(list, object{"iface": "eno1", "type": "eth", "active": 1, "exists": 1, "method": "manual", "mtu": "1500"})
	}
	for _, b := range c.w.Proxmox.Bridges {
		switch {
		case !c.token().seesBridge(b):
		case b.Zone != "" && (kind == "any_bridge" || kind == "vnet"):
			list = append(list, object{"iface": b.Name, "type": "vnet", "active": "1", "vlanaware": boolToInt(b.VLANAware)})
		case b.Zone == "" && slices.Contains([]string{"", "bridge", "any_bridge", "any_local_bridge"}, kind):
			entry := object{"iface": b.Name, "type": "bridge", "active": 1, "autostart": 1, "method": "manual", "bridge_ports": b.Ports, "mtu": "1500"}
			if b.VLANAware {
				entry["bridge_vlan_aware"], entry["bridge_vids"] = 1, b.VIDs
			}
			if b.Name == "vmbr0" {
				maps.Copy(entry, object{"method": "static", "address": world.ProxmoxAddr, "netmask": "24", "cidr": world.ProxmoxAddr + "/24", "gateway": world.FirewallAddr})
			}
			list = append(list, entry)
		}
	}
	return list, nil
}

func (c clusterAPI) vnets() (any, error) {
	list := []object{}
	for _, b := range c.w.Proxmox.Bridges {
		if b.Zone != "" && c.token().has(c.token().bridgePath(b.Name), "SDN.Audit", "SDN.Allocate") {
			list = append(list, object{"vnet": b.Name, "type": "vnet", "zone": b.Zone, "vlanaware": boolToInt(b.VLANAware)})
		}
	}
	return list, nil
}

func (c clusterAPI) permissions() (any, error) {
	if on, given := c.params["path"]; given {
		on = path.Clean("/" + on)
		return object{on: c.token().privileges(on)}, nil
	}
	paths := []string{"/", "/access", "/nodes", "/pool", "/sdn", "/storage", "/vms"}
	paths = slices.AppendSeq(slices.AppendSeq(paths, maps.Keys(c.w.Proxmox.Token.UserACL)), maps.Keys(c.w.Proxmox.Token.TokenACL))
	all := object{}
	for _, on := range paths {
		if held := c.token().privileges(on); len(held) > 0 {
			all[on] = held
		}
	}
	return all, nil
}
