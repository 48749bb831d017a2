package importer

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"

	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers"
	"snowiz/internal/answers/yamldoc"
)

// entry is one of the answers' further nodes, by the keys of its members.
type entry map[string]value

var entryKeys = []string{"name", "role", "address", "hostname", "mac", "proxmoxNode", "cores", "memory", "disk", "nmstate"}

func memberKey(index int, member string) string {
	return fmt.Sprintf("%s[%d].%s", keyNodes, index, member)
}

// standIn takes the place of a member that a further node needs and no file gives.
type standIn struct{ key, text, hint string }

// completed returns the draft with the further nodes in it. The answers ignore the whole list, and with it the
// shared addresses, while one entry is incomplete, so the gaps hold stand-ins that never reach the output.
func (im *importer) completed() (*answers.Draft, []standIn) {
	if len(im.entries) == 0 {
		return im.draft, nil
	}
	var standIns []standIn
	list, spare := yamldoc.Sequence(), im.spareAddresses()
	for i, e := range im.entries {
		members := yamldoc.Mapping()
		for _, member := range entryKeys {
			text := e[member].text
			switch {
			case text != "":
			case member == "address":
				text = spare[i%len(spare)].String()
				standIns = append(standIns, standIn{memberKey(i, member), text, "give the node " + e["name"].text + " its address in the subnet of node.address"})
			case member == "mac" && im.draft.Get("node.dhcp") != "":
				text = fmt.Sprintf("0e:ff:ff:ff:%02x:%02x", i>>8&0xff, i&0xff)
				standIns = append(standIns, standIn{memberKey(i, member), text, "node.dhcp needs the MAC address that the reservation of " + e["name"].text + " is for"})
			default:
				continue
			}
			yamldoc.Put(members, member, yamldoc.String(text))
		}
		list.Content = append(list.Content, members)
	}
	trial := im.draft.Clone()
	trial.Set(keyNodes, string(yamldoc.Dump(list)))
	return trial, standIns
}

// spareAddresses returns addresses in the first node's subnet that no answer has, and always at least one.
func (im *importer) spareAddresses() (spare []netip.Addr) {
	node, err := netip.ParsePrefix(im.draft.Get("node.address"))
	if err != nil || !node.Addr().Is4() {
		node = netip.MustParsePrefix("203.0.113.1/24")
	}
	taken := string(im.draft.Marshal()) + im.draft.Get(keyAPIAddress) + im.draft.Get(keyIngressAddress)
	for _, e := range im.entries {
		taken += e["address"].text
	}
	for a := node.Masked().Addr().Next(); node.Contains(a.Next()) && len(spare) < len(im.entries); a = a.Next() {
		// An address that begins another would be mistaken for it in a message.
		if a.AsSlice()[3] > 25 && !strings.Contains(taken, a.String()) {
			spare = append(spare, a)
		}
	}
	if len(spare) == 0 {
		return []netip.Addr{node.Addr()}
	}
	return spare
}

// withGivenMembersOnly takes the stand-ins and the defaults out of the further nodes, which then go on following the first.
func (im *importer) withGivenMembersOnly(file []byte) []byte {
	documents, err := yamldoc.Parse(file)
	if err != nil || len(im.entries) == 0 {
		return file
	}
	nodes := yamldoc.At(documents[0], keyNodes)
	for i, members := range nodes.Content {
		given := yamldoc.Mapping()
		for _, member := range entryKeys {
			v, canonical := im.entries[i][member], yamldoc.Get(members, member)
			if v.text == "" || canonical == nil {
				continue
			}
			yamldoc.Put(given, member, canonical)
			if v.text != canonical.Value && member != "nmstate" {
				im.note(Changed, v.from, "is written as %s: %s", memberKey(i, member), canonical.Value)
			}
		}
		members.Content = given.Content
	}
	var sections [][]byte
	for name, content := range yamldoc.Pairs(documents[0]) {
		sections = append(sections, yamldoc.Dump(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{name, content}}))
	}
	return bytes.Join(sections, []byte("\n"))
}
