package pve

import "strings"

// route is one method of one path. See parseParams for the form of its parameters.
type route struct {
	method, path, params string
	handle               func(*call) (any, error)
}

// handler turns a method of one of the resource types, such as vmAPI, into a route's handler.
func handler[API ~struct{ *call }](method func(API) (any, error)) func(*call) (any, error) {
	return func(c *call) (any, error) { return method(API{c}) }
}

func routes() []route {
	const (
		vm       = "/nodes/{node}/qemu/{vmid}"
		storage  = "/nodes/{node}/storage/{storage}"
		task     = "/nodes/{node}/tasks/{upid}"
		transfer = "content!:iso|vztmpl|import filename! checksum checksum-algorithm:md5|sha1|sha224|sha256|sha384|sha512"
		update   = configParams + " delete digest force:boolean skiplock:boolean"
	)
	return []route{
		{"GET", "/version", "", handler(clusterAPI.version)},
		{"GET", "/access/permissions", "path userid", handler(clusterAPI.permissions)},
		{"GET", "/cluster/nextid", "vmid:vmid", handler(clusterAPI.nextID)},
		{"GET", "/cluster/resources", "type:vm|storage|node|sdn", handler(clusterAPI.resources)},
		{"GET", "/cluster/status", "", handler(clusterAPI.clusterStatus)},
		{"GET", "/cluster/sdn/vnets", "pending:boolean running:boolean", handler(clusterAPI.vnets)},
		{"GET", "/nodes", "", handler(clusterAPI.nodes)},
		{"GET", "/nodes/{node}/status", "", handler(clusterAPI.nodeStatus)},
		{"GET", "/nodes/{node}/network", "type:bridge|bond|eth|alias|vlan|OVSBridge|vnet|any_bridge|any_local_bridge", handler(clusterAPI.network)},

		{"GET", "/nodes/{node}/qemu", "full:boolean", handler(vmAPI.listVMs)},
		{"POST", "/nodes/{node}/qemu", configParams + " vmid!:vmid pool start:boolean", handler(configAPI.create)},
		{"DELETE", vm, "purge:boolean destroy-unreferenced-disks:boolean skiplock:boolean", handler(configAPI.destroy)},
		{"GET", vm + "/config", "current:boolean snapshot", handler(vmAPI.config)},
		{"PUT", vm + "/config", update, handler(configAPI.updateNow)},
		{"POST", vm + "/config", update + " background_delay:integer", handler(configAPI.updateInTask)},
		{"GET", vm + "/pending", "", handler(vmAPI.pending)},
		{"PUT", vm + "/resize", "disk! size! digest skiplock:boolean", handler(configAPI.resize)},
		{"GET", vm + "/feature", "feature!:snapshot|clone|copy snapname", handler(snapshotAPI.feature)},
		{"GET", vm + "/snapshot", "", handler(snapshotAPI.list)},
		{"POST", vm + "/snapshot", "snapname! description vmstate:boolean", handler(snapshotAPI.create)},
		{"DELETE", vm + "/snapshot/{snapname}", "force:boolean", handler(snapshotAPI.delete)},
		{"POST", vm + "/snapshot/{snapname}/rollback", "start:boolean", handler(snapshotAPI.rollBack)},
		{"GET", vm + "/agent/network-get-interfaces", "", handler(vmAPI.agent)},
		{"GET", vm + "/status/current", "", handler(vmAPI.status)},
		{"POST", vm + "/status/start", "timeout:integer skiplock:boolean", handler(powerAPI.start)},
		{"POST", vm + "/status/stop", "timeout:integer overrule-shutdown:boolean keepActive:boolean skiplock:boolean", handler(powerAPI.stop)},
		{"POST", vm + "/status/shutdown", "timeout:integer forceStop:boolean keepActive:boolean skiplock:boolean", handler(powerAPI.shutdown)},
		{"POST", vm + "/status/reboot", "timeout:integer", handler(powerAPI.reboot)},

		{"GET", storageIndex, "type", handler(storageAPI.storageSettings)},
		{"GET", "/nodes/{node}/storage", "content enabled:boolean format:boolean storage", handler(storageAPI.storages)},
		{"GET", storage + "/status", "", handler(storageAPI.storageStatus)},
		{"GET", storage + "/content", "content vmid:vmid", handler(storageAPI.content)},
		{"GET", storage + "/content/{volume}", "", handler(storageAPI.volume)},
		{"DELETE", storage + "/content/{volume}", "delay:integer", handler(storageAPI.deleteVolume)},
		{"POST", storage + "/upload", transfer, handler(storageAPI.upload)},
		{"POST", storage + "/download-url", transfer + " url! verify-certificates:boolean", handler(storageAPI.downloadURL)},

		{"GET", "/nodes/{node}/tasks", "source:archive|active|all vmid:vmid typefilter userfilter errors:boolean since:integer start:integer limit:integer", handler(taskAPI.tasks)},
		{"GET", task + "/status", "", handler(taskAPI.taskStatus)},
		{"GET", task + "/log", "start:integer limit:integer", handler(taskAPI.taskLog)},
		{"DELETE", task, "", handler(taskAPI.stopTask)},
	}
}

// match finds a request's route, and the parameters in its path.
func match(routes []route, method, path string) (found route, params map[string]string, ok bool) {
next:
	for _, r := range routes {
		want := strings.Split(r.path, "/")
		limit := -1
		if strings.HasSuffix(r.path, "{volume}") {
			limit = len(want) // a volume ID holds a slash
		}
		got := strings.SplitN(strings.TrimSuffix(path, "/"), "/", limit)
		if r.method != method || len(got) != len(want) {
			continue
		}
		params = map[string]string{}
		for i, part := range want {
			if name, variable := strings.CutPrefix(part, "{"); variable {
				params[strings.TrimSuffix(name, "}")] = got[i]
			} else if part != got[i] {
				continue next
			}
		}
		return r, params, true
	}
	return route{}, nil, false
}

// configParams are the VM settings that the simulator knows.
const configParams = `name:dns-name description ostype:other|l24|l26|win10|win11 bios:seabios|ovmf agent tags:pve-tag-list startup
	onboot:boolean protection:boolean template:boolean acpi:boolean kvm:boolean tablet:boolean localtime:boolean hotplug
	cores:integer sockets:integer vcpus:integer cpu numa:boolean cpuunits:integer memory:memory balloon:integer
	machine scsihw:lsi|lsi53c810|virtio-scsi-pci|virtio-scsi-single|megasas|pvscsi vga smbios1:pve-qm-smbios1 vmgenid rng0 serial[n]
	boot:pve-qm-boot bootdisk ide[n]:drive sata[n]:drive scsi[n]:drive virtio[n]:drive efidisk0:drive tpmstate0:drive net[n]:nic
	ciuser cipassword citype:configdrive2|nocloud|opennebula ciupgrade:boolean sshkeys:urlencoded ipconfig[n]:pve-qm-ipconfig
	nameserver:address-list searchdomain args lock hookscript hostpci[n] usb[n]`

// parseParams reads a list of "name", "name!" if required, with ":type", ":format"
// or ":one|of" after it, and adds the parameters in the path.
func parseParams(list, path string) properties {
	declared := properties{}
	for _, name := range []string{"node", "vmid:vmid", "storage", "volume", "upid", "snapname"} {
		if key, _, _ := strings.Cut(name, ":"); strings.Contains(path, "{"+key+"}") {
			list += " " + name
		}
	}
	for item := range strings.FieldsSeq(list) {
		name, kind, _ := strings.Cut(item, ":")
		name, required := strings.CutSuffix(name, "!")
		p := property{Optional: boolToInt(!required)}
		switch {
		case kind == "integer" || kind == "boolean":
			p.Type = kind
		case kind == "vmid":
			p.Type, p.Minimum, p.Maximum = "integer", "100", "999999999"
		case strings.Contains(kind, "|"):
			p.Enum = strings.Split(kind, "|")
		default:
			p.Format.name = kind
		}
		declared[name] = p
	}
	return declared
}
