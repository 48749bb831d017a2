package world

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// Proxmox is the cluster of hypervisors, apart from its VMs and ISOs.
type Proxmox struct {
	Version     string        `json:"version"` // such as 9.2.11 or 8.4.2
	ClockOffset time.Duration `json:"clockOffset,omitempty"`
	NoQuorum    bool          `json:"noQuorum,omitempty"`
	// ProxyLimit is the largest body that the reverse proxy on port 443 lets through; 0 is any.
	ProxyLimit int64      `json:"proxyLimit,omitempty"`
	Nodes      []*Node    `json:"nodes"` // the first one answers requests
	Storages   []*Storage `json:"storages"`
	Bridges    []*Bridge  `json:"bridges"`
	Pools      []*Pool    `json:"pools"`
	Token      Token      `json:"token"`
	Tasks      []*Task    `json:"tasks"`
	// Orphans are volumes that carry a VMID and that no VM names, such as local-lvm:vm-102-cloudinit.
	Orphans []string `json:"orphans,omitempty"`
}

// Node is one hypervisor.
type Node struct {
	Name    string `json:"name"`
	Offline bool   `json:"offline,omitempty"`
	// Unresolvable makes an offline node's address unknown, as when it has been off since the cluster started.
	Unresolvable bool `json:"unresolvable,omitempty"`
	// NoStatistics lists a working node as "unknown", as when its statistics daemon is silent.
	NoStatistics bool   `json:"noStatistics,omitempty"`
	CPUs         int    `json:"cpus"`
	CPUFlags     string `json:"cpuFlags"`
	Memory       int64  `json:"memory"`
	FreeMemory   int64  `json:"freeMemory"` // with only foreign VMs running
	FreeRoot     int64  `json:"freeRoot"`
}

// Storage is a place for disks or files, the same on every node.
type Storage struct {
	Name     string   `json:"name"`
	Type     string   `json:"type"`
	Content  []string `json:"content"`
	Total    int64    `json:"total"`
	Free     int64    `json:"free"` // with only foreign disks and files on it
	Shared   bool     `json:"shared,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
	Sparse   bool     `json:"sparse,omitempty"` // a zfspool without it reserves each disk's whole size
}

// Bridge is a Linux bridge or, if it has a Zone, an SDN vnet.
type Bridge struct {
	Name      string `json:"name"`
	Zone      string `json:"zone,omitempty"`
	Ports     string `json:"ports,omitempty"` // a Linux bridge without any leads nowhere
	VLANAware bool   `json:"vlanAware,omitempty"`
	VIDs      string `json:"vids,omitempty"` // such as "2-4094" or "10 20"
	// LAN, if set, lists the only VLANs on which the switch carries the LAN; 0 is untagged.
	LAN []int `json:"lan,omitempty"`
}

// Pool is a resource pool. VMs name theirs.
type Pool struct {
	Name     string   `json:"name"`
	Storages []string `json:"storages,omitempty"`
}

// Token is the one API token. If Separated, it holds only what both lists grant.
type Token struct {
	ID         string `json:"id"`
	SecretHash string `json:"secretHash"`
	Separated  bool   `json:"separated"`
	UserACL    ACL    `json:"userACL"`
	TokenACL   ACL    `json:"tokenACL"`
}

// ACL maps a path, such as /vms or /pool/lab, to the privileges granted there.
// As in Proxmox, an entry replaces what its path would inherit.
type ACL map[string][]string

// Revoke takes privileges away from the token, on every path.
func (t *Token) Revoke(privileges ...string) {
	for _, acl := range []ACL{t.UserACL, t.TokenACL} {
		for path, held := range acl {
			acl[path] = slices.DeleteFunc(slices.Clone(held), func(p string) bool { return slices.Contains(privileges, p) })
		}
	}
}

// Task is a worker's record. Its effect is in the world from the start, but it
// counts as running until End.
type Task struct {
	UPID   string    `json:"upid"`
	Node   string    `json:"node"`
	Type   string    `json:"type"`
	ID     string    `json:"id"`
	Start  time.Time `json:"start"`
	End    time.Time `json:"end"`
	Result string    `json:"result"`
	Log    []string  `json:"log,omitempty"` // what it printed before its result
}

// ISO is a file on a storage: an ISO or, under import/, a cloud image.
type ISO struct {
	Volume   string    `json:"volid"`
	Node     string    `json:"node"`
	Size     int64     `json:"size"`
	Checksum string    `json:"checksum,omitempty"` // as verified on arrival
	CopyEnds time.Time `json:"whole"`              // when Proxmox's copy ends; until then the file is short
	Image    *Image    `json:"image,omitempty"`    // if it is an agent ISO
	Cloud    bool      `json:"cloud,omitempty"`    // if it is the Debian cloud image
	File     string    `json:"file,omitempty"`     // holds its content, in a lab with real guests
	Foreign  bool      `json:"foreign,omitempty"`
}

// Major returns 8 or 9.
func (p *Proxmox) Major() int {
	major, _, _ := strings.Cut(p.Version, ".")
	n, _ := strconv.Atoi(major)
	return n
}

// Node returns the node of that name, or nil.
func (p *Proxmox) Node(name string) *Node {
	return find(p.Nodes, func(n *Node) bool { return n.Name == name })
}

// Storage returns the storage of that name, or nil.
func (p *Proxmox) Storage(name string) *Storage {
	return find(p.Storages, func(s *Storage) bool { return s.Name == name })
}

// Bridge returns the bridge of that name, or nil.
func (p *Proxmox) Bridge(name string) *Bridge {
	return find(p.Bridges, func(b *Bridge) bool { return b.Name == name })
}

// Pool returns the pool of that name, or nil.
func (p *Proxmox) Pool(name string) *Pool {
	return find(p.Pools, func(pool *Pool) bool { return pool.Name == name })
}

// ISO returns the file that a node sees under a volume ID, or nil.
func (w *World) ISO(node, volume string) *ISO {
	name, _, _ := strings.Cut(volume, ":")
	storage := w.Proxmox.Storage(name)
	return find(w.ISOs, func(iso *ISO) bool {
		return iso.Volume == volume && (iso.Node == node || storage != nil && storage.Shared)
	})
}

func find[T any](list []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(list, match); i >= 0 {
		return list[i]
	}
	return nil
}
