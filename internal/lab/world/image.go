package world

import (
	"cmp"
	"net/netip"
	"slices"
)

// Image is what a node learns from an agent ISO, or has from kubeadm. None of it is secret.
type Image struct {
	ID string `json:"id"`
	// Joins is the ID of the cluster that the node joins. If it is empty, the node starts a cluster with the image's ID.
	Joins  string `json:"joins,omitempty"`
	Worker bool   `json:"worker,omitempty"` // the node is no control plane

	Release  string `json:"release"`
	Cluster  string `json:"cluster"` // name.baseDomain
	Hostname string `json:"hostname"`

	MACs           []string       `json:"macs"`
	Rendezvous     netip.Addr     `json:"rendezvous"`
	MachineNetwork []netip.Prefix `json:"machineNetwork"`
	Static         *Static        `json:"static,omitempty"` // nil for DHCP
	OwnDNS         *Static        `json:"ownDNS,omitempty"` // with DHCP, the DNS and Search that replace the server's
	RootFS         string         `json:"rootfs,omitempty"` // the user's URL, from which a minimal ISO loads its system
	Hints          DiskHints      `json:"hints"`
	// Others are the further hosts that the image installs, and Masters and Workers how many it waits for.
	Others  []Host `json:"others,omitempty"`
	Masters int    `json:"masters,omitempty"`
	Workers int    `json:"workers,omitempty"`
	// APIAddress and IngressAddress are shared by the nodes.
	APIAddress     netip.Addr `json:"apiAddress,omitzero"`
	IngressAddress netip.Addr `json:"ingressAddress,omitzero"`
	WatcherHash    string     `json:"watcherHash,omitempty"` // of the token for the agent's API

	Disabled   []string `json:"disabled,omitempty"`   // operators left out by the capabilities
	Registries []string `json:"registries,omitempty"` // those in the pull secret
	Rejected   string   `json:"refused,omitempty"`    // why the node will not take its configuration

	ClientCA    string `json:"clientCA"`    // PEM; signed the kubeconfig's certificate
	ServingCert string `json:"servingCert"` // PEM; for the key that all the lab's nodes share
	IngressCA   string `json:"ingressCA"`
	IngressCert string `json:"ingressCert,omitempty"` // for the same key; the first release's images have none
}

// ClusterID returns the ID of the cluster that a node with this image belongs to.
func (i *Image) ClusterID() string { return cmp.Or(i.Joins, i.ID) }

// Host is one entry of an image's hosts. Its fields are those of Image.
type Host struct {
	Hostname string    `json:"hostname"`
	Worker   bool      `json:"worker,omitempty"`
	MACs     []string  `json:"macs"`
	Static   *Static   `json:"static,omitempty"`
	OwnDNS   *Static   `json:"ownDNS,omitempty"`
	Hints    DiskHints `json:"hints"`
}

// As returns the image as one of its hosts sees it.
func (i *Image) As(h Host) *Image {
	own := *i
	own.Hostname, own.Worker, own.MACs, own.Static, own.OwnDNS, own.Hints, own.Others = h.Hostname, h.Worker, h.MACs, h.Static, h.OwnDNS, h.Hints, nil
	return &own
}

// For returns the image as the machine with this MAC sees it. A MAC that no entry has gets the first.
func (i *Image) For(mac string) *Image {
	for _, h := range i.Others {
		if slices.Contains(h.MACs, mac) {
			return i.As(h)
		}
	}
	return i
}

// InstallsSeveral reports whether the image makes a cluster of more than one node.
func (i *Image) InstallsSeveral() bool { return i.Joins == "" && i.Masters+i.Workers > 1 }

// Static is the network configuration in the image's NetworkManager keyfile.
type Static struct {
	Address netip.Prefix `json:"address"`
	Gateway netip.Addr   `json:"gateway"`
	DNS     []netip.Addr `json:"dns"`
	Search  []string     `json:"search,omitempty"`
	VLAN    int          `json:"vlan,omitempty"` // the tag that the guest itself adds
	MAC     string       `json:"mac,omitempty"`  // the address that the guest gives its card
}

// DiskHints are the root device hints that a VM's disk can match.
type DiskHints struct {
	DeviceName string `json:"deviceName,omitempty"`
	Serial     string `json:"serial,omitempty"`
	WWN        string `json:"wwn,omitempty"`
	MinGB      int64  `json:"minGB,omitempty"`
}
