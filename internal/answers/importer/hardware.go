package importer

import (
	"slices"

	"go.yaml.in/yaml/v4"
)

// spreadHardware gives each host the hardware that is set for all, unless it has its own.
// Otherwise the first node's own hardware would become that of the others.
func (im *importer) spreadHardware(hosts []*host) {
	if len(hosts) == 1 {
		return
	}
	for _, h := range hosts {
		for _, part := range h.hardware() {
			if part.value.text == "" {
				*part.value = value{im.draft.Get(part.key), im.origins[part.key]}
			}
		}
	}
	for _, part := range hosts[0].hardware() {
		if shared := im.origins[part.key].node; slices.ContainsFunc(hosts, func(h *host) bool { return h.hasHardwareFrom(shared) }) {
			delete(im.origins, part.key) // it is not lost, so the first node's own value replaces it with no note
		}
	}
}

// hardwarePart is a setting of a host's VM, with its key for the first node and its member for a further one.
type hardwarePart struct {
	key, member string
	value       *value
}

func (h *host) hardware() []hardwarePart {
	return []hardwarePart{{"proxmox.node", "proxmoxNode", &h.proxmoxNode}, {"vm.cores", "cores", &h.cores}, {"vm.memory", "memory", &h.memory}, {"vm.disk", "disk", &h.disk}}
}

func (h *host) hasHardwareFrom(n *yaml.Node) bool {
	return slices.ContainsFunc(h.hardware(), func(part hardwarePart) bool { return part.value.from.node == n })
}
