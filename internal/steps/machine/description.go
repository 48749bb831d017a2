package machine

import (
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/proxmox"
)

// A VM's description holds what another state folder, or one restored from an
// older backup, has to know. Each note is a paragraph that starts with its label.
const (
	addressNote   = "Address: "
	nodeNote      = "Node: "
	discardNote   = "Old disks that snowiz is about to delete: "
	clusterPrefix = "snowiz cluster "
)

// description names the cluster for people, and for a snowiz that lost its state.
func (s vmSpec) description() string {
	text := fmt.Sprintf("%s, install %s.\n\nChange or remove it with snowiz.", s.descriptionPrefix(), s.node.Marker())
	if !s.node.First {
		text = withNote(text, nodeNote, s.node.Name)
	}
	return withNote(text, addressNote, s.addressText())
}

func (s vmSpec) descriptionPrefix() string { return clusterPrefix + s.cluster.Answers.Cluster.Domain() }

func (s vmSpec) addressText() string {
	if !s.node.Address.IsValid() {
		return ""
	}
	return s.node.Address.String()
}

// describedCluster returns the domain of the cluster that snowiz made a VM for, or "".
// A clone has the description, but another UUID than the one it names.
func describedCluster(c proxmox.Config) string {
	_, text, _ := strings.Cut(c["description"], clusterPrefix)
	domain, _, named := strings.Cut(text, ", install "+c.UUID())
	if !named || c.UUID() == "" {
		return ""
	}
	return domain
}

// noteOf returns the value of a note in a VM's description, or "".
func noteOf(c proxmox.Config, label string) string {
	for line := range strings.Lines(c["description"]) {
		if value, found := strings.CutPrefix(line, label); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// withNote returns a description with a note set, or removed if the value is empty.
func withNote(description, label, value string) string {
	lines := slices.DeleteFunc(strings.Split(description, "\n"), func(line string) bool { return strings.HasPrefix(line, label) })
	text := strings.TrimRight(strings.Join(lines, "\n"), "\n")
	if value == "" {
		return text
	}
	return strings.TrimLeft(text+"\n\n"+label+value, "\n")
}
