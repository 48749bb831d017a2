package proxmox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Server is a Proxmox server's version and clock.
type Server struct {
	Version      string
	Major, Minor int
	Clock        time.Time // the server's time when it answered; zero if it did not say
}

// Server tests the token, and reads the server's version and clock.
func (c *Client) Server(ctx context.Context) (Server, error) {
	var server Server
	timed := *c
	timed.api = c.withTransport(func(r *http.Request) (*http.Response, error) {
		reply, err := c.http.Transport.RoundTrip(r)
		if err == nil {
			server.Clock, _ = http.ParseTime(reply.Header.Get("Date"))
		}
		return reply, err
	})
	reply, err := get[struct{ Version string }](ctx, &timed, "log in to "+c.login.URL, "/version")
	server.Version = reply.Version
	_, _ = fmt.Sscanf(reply.Version, "%d.%d", &server.Major, &server.Minor)
	return server, err
}

// TakesDiskImages reports whether a qcow2 or raw file can be uploaded, which came with 8.4.
func (s Server) TakesDiskImages() bool { return s.Major > 8 || s.Major == 8 && s.Minor >= 4 }

// Cluster is what the node that answers says of its cluster.
type Cluster struct {
	Local    string // that node's name
	NoQuorum bool   // VMs can then be neither changed nor started
}

// Cluster reads the cluster's status. It needs Sys.Audit on /.
func (c *Client) Cluster(ctx context.Context) (Cluster, error) {
	rows, err := get[[]struct {
		Type, Name     string
		Local, Quorate Text
	}](ctx, c, "read the status of the Proxmox cluster", "/cluster/status")
	var cluster Cluster
	for _, row := range rows {
		if row.Type == "node" && row.Local.Bool() {
			cluster.Local = row.Name
		}
		cluster.NoQuorum = cluster.NoQuorum || row.Type == "cluster" && !row.Quorate.Bool()
	}
	return cluster, err
}

// UploadNode returns the node that receives an upload, and the free space in its root
// file system. That is the node that was dialled, whichever the upload is for.
func (c *Client) UploadNode(ctx context.Context) (node string, free int64, err error) {
	cluster, err := c.Cluster(ctx)
	if node = cluster.Local; node == "" {
		nodes, _ := c.Nodes(ctx)
		if nodes = slices.DeleteFunc(nodes, func(n Node) bool { return !n.Online() }); len(nodes) != 1 {
			return "", 0, cmp.Or(err, errors.New("the node that answers is not known"))
		}
		node = nodes[0].Name
	}
	host, err := c.Hardware(ctx, node)
	return node, host.Root.Avail.Int(), err
}

// Node is one Proxmox host. Without Sys.Audit its figures are zero.
type Node struct {
	Name   string `json:"node"`
	Status string `json:"status"`
	Cores  Text   `json:"maxcpu"`
	Memory Text   `json:"maxmem"`
	Used   Text   `json:"mem"`
}

// Online reports whether the node may take requests. The status "unknown" means
// only that its statistics daemon is silent.
func (n Node) Online() bool { return n.Status != "offline" }

// Nodes lists the hosts by name.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	nodes, err := get[[]Node](ctx, c, "list the Proxmox nodes", "/nodes")
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, err
}

// Hardware is a host's processor, memory and root file system.
type Hardware struct {
	CPU struct {
		Cores Text   `json:"cpus"`
		Model string `json:"model"`
		Flags string `json:"flags"`
	} `json:"cpuinfo"`
	Memory struct{ Total, Used Text } `json:"memory"`
	Root   struct{ Avail Text }       `json:"rootfs"`
}

// Hardware reads a host's status. It needs Sys.Audit.
func (c *Client) Hardware(ctx context.Context, node string) (Hardware, error) {
	return get[Hardware](ctx, c, "read the status of "+node, apiPath("nodes", node, "status"))
}

// Bridge is a Linux bridge, an OVS bridge or an SDN vnet.
type Bridge struct {
	Name          string `json:"iface"`
	Type          string `json:"type"`
	CIDR          string `json:"cidr"`
	Comment       string `json:"comments"`
	Ports         string `json:"bridge_ports"`
	VLANAware     Text   `json:"bridge_vlan_aware"`
	VIDs          Text   `json:"bridge_vids"`
	VnetVLANAware Text   `json:"vlanaware"`
}

// Bridges lists, by name, the bridges of a host that the token may see.
func (c *Client) Bridges(ctx context.Context, node string) ([]Bridge, error) {
	bridges, err := get[[]Bridge](ctx, c, "list the bridges of "+node, apiPath("nodes", node, "network")+"?type=any_bridge")
	slices.SortFunc(bridges, func(a, b Bridge) int { return strings.Compare(a.Name, b.Name) })
	return bridges, err
}

// Carries returns why a VM's traffic with this VLAN tag would not leave the bridge, or nil.
func (b Bridge) Carries(vlan int) error {
	switch {
	case vlan == 0:
	case b.Type == "vnet" && !b.VnetVLANAware.Bool():
		return fmt.Errorf("the vnet %s is not VLAN-aware, so it takes no VLAN tag", b.Name)
	case b.Type == "bridge" && !b.VLANAware.Bool() && (b.Ports == "" || b.Ports == "none"):
		return fmt.Errorf("the bridge %s is not VLAN-aware and has no physical port, so it takes no VLAN tag", b.Name)
	case vlan == 1: // a bridge's own VLAN, which its list of others leaves out
	case b.Type == "bridge" && b.VLANAware.Bool() && b.VIDs != "" && !inRanges(string(b.VIDs), vlan):
		return fmt.Errorf("the bridge %s allows the VLANs %s, not %d", b.Name, b.VIDs, vlan)
	}
	return nil
}

func inRanges(list string, n int) bool {
	for _, item := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(" ,;", r) }) {
		low, high, isRange := strings.Cut(item, "-")
		if !isRange {
			high = low
		}
		if Text(low).Int() <= int64(n) && int64(n) <= Text(high).Int() {
			return true
		}
	}
	return false
}

// ConsoleURL returns the page that shows a VM's screen.
func (c *Client) ConsoleURL(vm VM) string {
	return fmt.Sprintf("%s/?console=kvm&novnc=1&vmid=%d&node=%s", c.login.URL, vm.ID, vm.Node)
}
