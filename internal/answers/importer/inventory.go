package importer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/answers/yamldoc"
)

// owner is the group or the host that a variable is set for. The zero value is all hosts.
type owner struct{ group, host string }

// definition is one variable as a file sets it.
type definition struct {
	field
	key   string
	owner owner
	order int  // of its document
	aside bool // its document is not about the cluster, and serves only Jinja expressions
}

// inventoryHost is a host with the groups that list it.
type inventoryHost struct {
	name   string
	from   field
	groups []string
}

// newInventoryHost gives the host a place of its own, so that a note on it does not stand for its variables.
func newInventoryHost(name, file string, line int) *inventoryHost {
	place := yamldoc.String(name)
	place.Line = line
	return &inventoryHost{name: name, from: field{file: file}.child(name, place)}
}

// inventory is all that the Ansible files say.
type inventory struct {
	definitions []definition
	hosts       []*inventoryHost
	parents     map[string][]string // by group
	documents   int
}

func newInventory() *inventory { return &inventory{parents: map[string][]string{}} }

var varsFile = regexp.MustCompile(`(?:^|/)(group|host)_vars/([^/]+?)(?:\.ya?ml|\.json|/.+)?$`)

// isPlayVarsFile reports whether a file lies in the vars folder of a play or a role, which Ansible puts above the inventory.
func isPlayVarsFile(file string) bool {
	return filepath.Base(filepath.Dir(file)) == "vars" && !varsFile.MatchString(filepath.ToSlash(file))
}

func ownerOf(file string) owner {
	switch match := varsFile.FindStringSubmatch(filepath.ToSlash(file)); {
	case match == nil && strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)) == proxmoxHost:
		return owner{host: proxmoxHost}
	case match == nil || match[2] == "all":
		return owner{}
	case match[1] == "host":
		return owner{host: match[2]}
	default:
		return owner{group: match[2]}
	}
}

// add takes a variable file, an inventory or a playbook, and reports whether it may be about the cluster.
func (inv *inventory) add(root field) bool {
	inv.documents++
	start, isInventory := len(inv.definitions), false
	for _, play := range root.items() {
		inv.define(play.get("vars"), owner{})
	}
	for key, f := range root.members() {
		if isGroup(f) {
			inv.addGroup(key, f)
			isInventory = true
		} else {
			inv.defineOne(key, f, ownerOf(root.file))
		}
	}
	added := inv.definitions[start:]
	about := isInventory || varsFile.MatchString(filepath.ToSlash(root.file)) || slices.ContainsFunc(added, definition.isAboutCluster)
	for i := range added {
		added[i].aside = !about
	}
	return about
}

func isGroup(f field) bool {
	return f.get("hosts").isMapping() || f.get("children").isMapping() || f.get("vars").isMapping()
}

func (inv *inventory) define(mapping field, o owner) {
	for key, f := range mapping.members() {
		inv.defineOne(key, f, o)
	}
}

func (inv *inventory) defineOne(key string, f field, o owner) {
	if f.node != nil {
		named := field{file: f.file}.child(key, f.node)
		inv.definitions = append(inv.definitions, definition{field: named, key: key, owner: o, order: inv.documents})
	}
}

func (inv *inventory) addGroup(name string, group field) {
	if name == "all" {
		inv.define(group.get("vars"), owner{})
	} else {
		inv.define(group.get("vars"), owner{group: name})
	}
	for child, f := range group.get("children").members() {
		inv.parents[child] = append(inv.parents[child], name)
		inv.addGroup(child, f)
	}
	for key, variables := range yamldoc.Pairs(group.get("hosts").node) {
		for _, host := range expandRange(key.Value) {
			i := slices.IndexFunc(inv.hosts, func(h *inventoryHost) bool { return h.name == host })
			if i < 0 {
				i, inv.hosts = len(inv.hosts), append(inv.hosts, newInventoryHost(host, group.file, cmp.Or(key.Line, variables.Line)))
			}
			inv.hosts[i].groups = append(inv.hosts[i].groups, name)
			inv.define(field{file: group.file, node: variables}, owner{host: host})
		}
	}
}

var hostRange = regexp.MustCompile(`^(.*)\[(\d{1,3}):(\d{1,3})\](.*)$`)

// expandRange returns the hosts that a pattern such as master[01:03] stands for.
func expandRange(pattern string) (names []string) {
	match := hostRange.FindStringSubmatch(pattern)
	if match == nil {
		return []string{pattern}
	}
	first, _ := strconv.Atoi(match[2]) // the pattern allows only numbers
	last, _ := strconv.Atoi(match[3])
	for n := first; n <= last; n++ {
		names = append(names, fmt.Sprintf("%s%0*d%s", match[1], len(match[2]), n, match[4]))
	}
	return names
}

// groupsOf returns a host's groups and the groups above them, the nearest first.
func (inv *inventory) groupsOf(h *inventoryHost) []string {
	groups := slices.Clone(h.groups)
	for i := 0; i < len(groups); i++ {
		for _, parent := range inv.parents[groups[i]] {
			if !slices.Contains(groups, parent) {
				groups = append(groups, parent)
			}
		}
	}
	return groups
}

// variables returns the variables of the definitions that fit. As in Ansible, a host's are stronger
// than a group's, and those stronger than the ones for all hosts; among equals, the later file wins.
func (inv *inventory) variables(fits func(definition) bool) (all variables) {
	for _, d := range inv.definitions {
		if !d.aside && fits(d) {
			all = append(all, variablesOf(normalName(d.key), d.field, inv.strength(d))...)
		}
	}
	return all
}

func (inv *inventory) strength(d definition) int {
	const deepest = 100
	level := 0
	switch {
	case d.owner.host != "" || isPlayVarsFile(d.file):
		level = deepest
	case d.owner.group != "":
		level = min(len(inv.groupsOf(&inventoryHost{groups: []string{d.owner.group}})), deepest-1)
	}
	return level*(inv.documents+1) + d.order
}

// isAboutCluster reports whether a definition has a name that other playbooks are unlikely to use.
func (d definition) isAboutCluster() bool {
	v := variablesOf(normalName(d.key), d.field, 0)
	telling := strings.Join([]string{clusterNameNames, versionNames, rendezvousNames, machineNames, apiNames, ingressNames, pullSecretNames, pullSecretPaths,
		"base_domain base_dns_domain control_plane_replicas dns_servers"}, " ")
	return productName.MatchString(normalName(d.key)) || d.owner.host == proxmoxHost || len(v.matching(telling)) > 0 || len(hostsInVariables(v)) > 0
}

func (inv *inventory) describesCluster() bool {
	return slices.ContainsFunc(inv.definitions, definition.isAboutCluster) || slices.ContainsFunc(inv.hosts, inv.isNode)
}
