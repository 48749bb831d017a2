package proxmox

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Need is a set of privileges on one permission path.
type Need struct {
	Path       string
	GrantOn    string // where to grant them, if not on Path itself
	Privileges []string
}

func (n Need) String() string { return strings.Join(n.Privileges, ", ") + " on " + n.Path }

// VMPrivileges are those that snowiz uses on a VM. They exist on Proxmox 8 and
// 9 alike: snowiz never talks to the guest agent, whose privilege was renamed.
func VMPrivileges() []string {
	return []string{
		"VM.Allocate", "VM.Audit", "VM.PowerMgmt", "VM.Config.CDROM", "VM.Config.CPU", "VM.Config.Disk",
		"VM.Config.HWType", "VM.Config.Memory", "VM.Config.Network", "VM.Config.Options",
	}
}

// Lacks returns what the token is missing of the needs.
func (c *Client) Lacks(ctx context.Context, needs ...Need) ([]Need, error) {
	needs = slices.Clone(needs)
	var group errgroup.Group
	for i, need := range needs {
		group.Go(func() error {
			held, err := c.heldPrivileges(ctx, need.Path)
			needs[i].Privileges = slices.DeleteFunc(slices.Clone(need.Privileges), func(privilege string) bool { return slices.Contains(held[need.Path], privilege) })
			return err
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(needs, func(n Need) bool { return len(n.Privileges) == 0 }), err
}

// heldPrivileges returns the token's privileges on a path. For "" it returns them on the
// top-level paths, and on every path that has an entry for anyone.
func (c *Client) heldPrivileges(ctx context.Context, path string) (map[string][]string, error) {
	action, query := "read the token's rights", ""
	if path != "" {
		action, query = action+" on "+path, "?path="+url.QueryEscape(path)
	}
	reply, err := get[map[string]map[string]Text](ctx, c, action, "/access/permissions"+query)
	held := map[string][]string{}
	for path, privileges := range reply {
		held[path] = slices.Sorted(maps.Keys(privileges)) // the value only says whether it propagates
	}
	return held, err
}

// PlainBridges is the permission path under which Linux and OVS bridges lie.
const PlainBridges = "/sdn/zones/localnetwork"

// BridgePath returns the permission path of a bridge and its optional VLAN. It is
// empty for a vnet that the token may use, and whose zone it may not learn. What
// the token does not see at all is taken for a plain bridge.
func (c *Client) BridgePath(ctx context.Context, node, bridge string, vlan int) string {
	tag := ""
	if vlan != 0 {
		tag = "/" + strconv.Itoa(vlan)
	}
	// This list needs SDN.Audit. A node's own list has a vnet with SDN.Use too, but not its zone.
	vnets, _ := get[[]struct{ Vnet, Zone string }](ctx, c, "list the vnets", "/cluster/sdn/vnets")
	for _, v := range vnets {
		if v.Vnet == bridge {
			return "/sdn/zones/" + v.Zone + "/" + bridge + tag
		}
	}
	bridges, _ := c.Bridges(ctx, node)
	if slices.ContainsFunc(bridges, func(b Bridge) bool { return b.Name == bridge && b.Type == "vnet" }) {
		return ""
	}
	return PlainBridges + "/" + bridge + tag
}
