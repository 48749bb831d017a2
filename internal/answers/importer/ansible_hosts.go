package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
)

var (
	// nodeGroup is the name of a group or a list that holds the cluster's nodes without giving their role.
	nodeGroup = regexp.MustCompile(`^((ocp4?|okd4?|sno|openshift|cluster)_)?(nodes?|hosts|vms|machines)$|^(sno|ocp4?|okd4?|openshift|cluster)$`)
	// helperName is the name of a machine that serves the install, and is no part of the cluster.
	helperName = regexp.MustCompile(`(?i)^localhost$|^127\.0\.0\.1$|(^|[^a-z])(bootstrap|bastion|helper|haproxy|lb|proxmox|pve|hypervisors?|ansible)($|[^a-z])`)
)

func isHelper(name string) bool {
	label, _, _ := strings.Cut(name, ".")
	return helperName.MatchString(label) || name == "127.0.0.1"
}

// roleOf returns the role that a host's groups give it. A host in groups of both roles is a control plane.
func (inv *inventory) roleOf(h *inventoryHost) (role answers.Role) {
	for _, group := range inv.groupsOf(h) {
		if role != answers.ControlPlane && !isHelper(group) {
			role = cmp.Or(roleIn(group), role)
		}
	}
	return role
}

// isNode reports whether the groups, the name or a role variable of a host make it part of the cluster.
func (inv *inventory) isNode(h *inventoryHost) bool {
	if inv.roleOf(h) != "" {
		return h.name != "localhost" && !strings.Contains(h.name, "bootstrap")
	}
	if isHelper(h.name) || slices.ContainsFunc(h.groups, isHelper) {
		return false
	}
	label, _, _ := strings.Cut(h.name, ".")
	return roleIn(label) != "" || label == "sno" ||
		slices.ContainsFunc(inv.groupsOf(h), func(group string) bool { return nodeGroup.MatchString(normalName(group)) }) ||
		slices.ContainsFunc(inv.definitions, func(d definition) bool { return d.owner.host == h.name && d.key == "role" && roleIn(d.scalar()) != "" })
}

// addUnlistedNodes takes a file in host_vars for a node's, even if the inventory was not imported with it.
func (inv *inventory) addUnlistedNodes() {
	for _, d := range inv.definitions {
		name := d.owner.host
		if name == "" || slices.ContainsFunc(inv.hosts, func(h *inventoryHost) bool { return h.name == name }) {
			continue
		}
		if h := newInventoryHost(name, d.file, d.node.Line); inv.isNode(h) {
			inv.hosts = append(inv.hosts, h)
		}
	}
}

// inventoryNodes returns the inventory's hosts that are nodes of the named cluster, and reports the others.
func (im *importer) inventoryNodes(inv *inventory, cluster string) (nodes []listedHost) {
	for _, h := range inv.hosts {
		groups := inv.groupsOf(h)
		v := inv.variables(func(d definition) bool { return d.owner.host == h.name || slices.Contains(groups, d.owner.group) })
		switch own := v.named(clusterNameNames).scalar(); {
		case h.name == proxmoxHost || h.name == "localhost":
		case !inv.isNode(h):
			im.drop(h.from, "is not taken for a node; if it is one, put it in a group named masters, workers or nodes")
		case own != "" && own != cluster:
			im.drop(h.from, "belongs to another cluster; import one cluster at a time")
		default:
			nodes = append(nodes, listedHost{from: h.from, name: value{h.name, h.from}, role: inv.roleOf(h), variables: withoutOverridden(v)})
		}
	}
	return nodes
}

// withoutOverridden leaves out a group's value where the host has its own, since it still holds for the other hosts.
func withoutOverridden(v variables) variables {
	strongest := map[string]int{}
	for _, candidate := range v {
		strongest[candidate.name()] = max(strongest[candidate.name()], candidate.strength)
	}
	return slices.DeleteFunc(slices.Clone(v), func(weak variable) bool { return weak.strength < strongest[weak.name()] })
}
