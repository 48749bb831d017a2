package importer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
)

var (
	// roleList is the name of a list that holds the nodes of one role.
	roleList = regexp.MustCompile(`^(masters?|control_?planes?|ctlplanes|workers?|computes?)(_(nodes|hosts|vms|ips))?$`)
	// hostVariable is the name of a variable such as master1_ip, or worker_memory for all of a role.
	hostVariable = regexp.MustCompile(`^(master|control_plane|cp|worker|compute|node)s?_?(\d*)_(.+)$`)
)

// hostsInVariables returns the hosts of lists such as masters and nodes, and of numbered variables such as master1_ip.
func hostsInVariables(v variables) (hosts []listedHost) {
	numbered, ofRole := map[string]int{}, map[answers.Role]variables{}
	for _, candidate := range withoutOverridden(v) {
		name := candidate.spellings[len(candidate.spellings)-1]
		if nodeGroup.MatchString(name) || roleList.MatchString(name) {
			hosts = append(hosts, hostsInList(candidate.field, roleIn(name))...)
			continue
		}
		match := hostVariable.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		member, role := variable{candidate.field, spellings(match[3]), candidate.strength}, roleIn(match[1])
		if match[2] == "" {
			ofRole[role] = append(ofRole[role], member)
			continue
		}
		id := match[1] + match[2]
		if _, seen := numbered[id]; !seen {
			numbered[id] = len(hosts)
			hosts = append(hosts, listedHost{from: candidate.field, role: role})
		}
		hosts[numbered[id]].variables = append(hosts[numbered[id]].variables, member)
	}
	for _, role := range []answers.Role{answers.ControlPlane, answers.Worker} {
		if address := ofRole[role].named(hostAddressNames); address.node != nil && !slices.ContainsFunc(hosts, func(h listedHost) bool { return h.role == role }) {
			hosts = append(hosts, listedHost{from: address, role: role, variables: ofRole[role]})
		}
	}
	hosts = slices.DeleteFunc(hosts, func(h listedHost) bool {
		return isHelper(cmp.Or(h.name.text, h.variables.named(hostNameNames).scalar())) ||
			h.name.text == "" && len(h.variables.matching(hostNameNames+" "+hostAddressNames+" "+macNames+" interfaces")) == 0
	})
	for i, h := range hosts {
		for _, size := range ofRole[h.role].matching(coresNames + " " + memoryNames + " " + diskNames) {
			if len(h.variables.matching(size.name())) == 0 {
				size.strength = -1 // the host's own size goes first, under any name
				hosts[i].variables = append(hosts[i].variables, size)
			}
		}
	}
	return hosts
}

// hostsInList reads a list of hosts, a list of their names or addresses, or a mapping from their names.
func hostsInList(list field, role answers.Role) (hosts []listedHost) {
	for _, item := range list.items() {
		hosts = append(hosts, listedHost{from: item, name: value{item.scalar(), item}, role: role, variables: flatten("", item, 0)})
	}
	if own := flatten("", list, 0); len(own.matching(hostAddressNames+" "+macNames)) > 0 {
		if role == "" {
			return nil // the variables of a single node, which are read as node_ip and the like
		}
		return []listedHost{{from: list, role: role, variables: own}}
	}
	for name, item := range list.members() {
		if v := flatten("", item, 0); len(v.matching(hostAddressNames+" "+macNames+" role")) > 0 {
			hosts = append(hosts, listedHost{from: item, name: value{name, item}, role: role, variables: v})
		}
	}
	return hosts
}

// isSameMachine reports whether two listings share a short name or an address, as an inventory and a list in its variables may.
func (l listedHost) isSameMachine(other listedHost) bool {
	identities := func(h listedHost) (all []string) {
		for _, text := range []string{h.name.text, h.variables.named(hostNameNames).scalar(), h.variables.named(hostAddressNames).scalar(), h.variables.named("ansible_host").scalar()} {
			if !(value{text: text}).address().IsValid() {
				text, _, _ = strings.Cut(text, ".")
			}
			all = append(all, text)
		}
		return all
	}
	theirs := identities(other)
	return l.from.file != other.from.file && slices.ContainsFunc(identities(l), func(id string) bool { return id != "" && slices.Contains(theirs, id) })
}
