// Package state owns the cluster folders: their locks, their files, and the
// facts that must outlive a run. It saves what was made, and never how far a run
// has come: each run finds that out by observing.
package state

import (
	"slices"
	"time"
)

// FormatVersion is the version of state.json that this release writes. It reads
// every earlier one: format 2 only adds fields, each of which may be absent. A
// folder keeps its format until one of its facts changes.
const FormatVersion = 2

// Facts is the content of state.json. A struct that is kept in a list must tag
// the fields that identify it with `state:"key"`: see unknown.go.
type Facts struct {
	Version int `json:"version"`

	// Demo marks a simulated cluster, so that its backup is never restored among real ones.
	Demo bool `json:"demo,omitempty"`

	// InstallID marks what this install made. It is the VM's SMBIOS UUID.
	InstallID string `json:"installID,omitempty"`
	Domain    string `json:"domain,omitempty"`
	MAC       string `json:"mac,omitempty"`
	// Address is node.address, which the other clusters of the state folder must not take.
	Address string `json:"address,omitempty"`
	// Generation changes with each rebuild. It is part of each disk's serial number, which
	// is how a used disk is told from a fresh one.
	Generation int     `json:"generation,omitempty"`
	Release    Release `json:"release,omitzero"`
	// Keys maps each confirmed certificate fingerprint to its public key.
	Keys map[string]string `json:"keys,omitempty"`

	VM      VM       `json:"vm,omitzero"`
	Nodes   []Node   `json:"nodes,omitempty"`
	Build   Build    `json:"build,omitzero"`
	Volumes []Volume `json:"volumes,omitempty"`
	Seal    Seal     `json:"seal,omitzero"`
	// Replacing is the seal of the build that a rebuild has yet to overwrite.
	Replacing Seal `json:"replacing,omitzero"`
	// PreviousBuild holds the other facts of that build, until a new build is sealed.
	PreviousBuild *PreviousBuild `json:"former,omitempty"`
	// Rebuilding makes a second `rebuild` carry on with an interrupted one.
	Rebuilding bool      `json:"rebuilding,omitempty"`
	Booted     time.Time `json:"booted,omitzero"`
	Completed  time.Time `json:"completed,omitzero"`
	Destroyed  time.Time `json:"destroyed,omitzero"`
	Merged     []Merge   `json:"merged,omitempty"`
	// Destroying is saved before a destroy removes anything, and cleared when the cluster is gone.
	Destroying bool `json:"destroying,omitempty"`

	DNS       DNS        `json:"dns,omitzero"`
	Kubeadm   Kubeadm    `json:"kubeadm,omitzero"`
	PKI       PKI        `json:"pki,omitzero"`
	Snapshots []Snapshot `json:"snapshots,omitempty"`
	Revert    *Revert    `json:"revert,omitempty"`
	Upgrade   *Upgrade   `json:"upgrade,omitempty"`

	// Objects lists what the add-ons have applied to the cluster.
	Objects Inventory `json:"objects,omitempty"`
	Addons  Addons    `json:"addons,omitzero"`

	Digests Digests `json:"digests,omitempty"`
	Backup  Backup  `json:"backup,omitzero"`

	unknown []savedObject // nil unless the file has fields that this release does not know
}

// Release is the exact release that a version answer was resolved to.
type Release struct {
	Asked   string `json:"asked"` // distribution and version, as answered
	Version string `json:"version"`
	// Earlier are the releases that the cluster has been upgraded from, the oldest first.
	Earlier []string `json:"earlier,omitempty"`
}

// VM is the identity of the machine, saved before it is created.
type VM struct {
	ID       int  `json:"id"`
	Existing bool `json:"existing,omitempty"` // the user's own, which destroy leaves
	// UUID is an existing VM's own SMBIOS UUID, which stands in for the marker.
	UUID string `json:"uuid,omitempty"`
	// Original holds the settings of an existing VM from before snowiz changed
	// them, its detached disk among them. An empty value was unset.
	Original map[string]string `json:"original,omitempty"`
	// Discard lists disks of ours that were replaced and are still to be deleted.
	Discard []string `json:"discard,omitempty"`
	// Applied holds the settings that snowiz last gave the VM, and is empty until
	// it was seen to exist. It tells a changed answer from a change made by hand.
	Applied map[string]string `json:"applied,omitempty"`
	// Grown is saved before the system disk is grown, and cleared once its file system has been seen to.
	Grown bool `json:"grown,omitempty"`
	// Claimed is set when the user agrees to install into an existing VM, and cleared when that VM has its new disk.
	Claimed bool `json:"claimed,omitempty"`
	// Server is where the VM was last seen. That another server lacks the VM does not mean that it is gone.
	Server Server `json:"server,omitzero"`
}

// Seen reports whether the VM is known to have existed.
func (vm VM) Seen() bool { return vm.Existing || len(vm.Applied) > 0 }

// Server is a Proxmox server as the answers named it.
type Server struct {
	URL         string `json:"url"`
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Build is one set of credentials, and for OpenShift the ISO that holds them.
type Build struct {
	ID     string    `json:"id" state:"key"`
	Time   time.Time `json:"time"`
	Inputs string    `json:"inputs,omitempty"` // a digest of all that went in
	Size   int64     `json:"size,omitempty"`
	SHA256 string    `json:"sha256,omitempty"`
	// Answers are the frozen answers that it was made from.
	Answers map[string]string `json:"answers,omitempty"`
	// ShortHostname means that the node got the cluster's bare name, because of a wildcard in the base domain.
	ShortHostname bool `json:"shortHostname,omitempty"`
	// Nodes are the further nodes that the ISO installs. Any other joins the running cluster.
	Nodes []string `json:"nodes,omitempty"`
	// Dedicated means that the control planes take no workloads, as when the ISO installs two workers or more.
	Dedicated bool `json:"dedicated,omitempty"`
}

// Volume is a file that snowiz uploads to Proxmox, saved before the upload.
type Volume struct {
	ID   string `json:"id" state:"key"` // STORAGE:iso/NAME
	Node string `json:"node" state:"key"`
	// For names the further node whose own image it is. It is empty for the cluster's.
	For string `json:"for,omitempty"`
	// Refused records that the token may not delete it.
	Refused bool `json:"refused,omitempty"`
}

// Seal records the build that boots. It is never rebuilt, and Answers are frozen.
type Seal struct {
	Build   string            `json:"build" state:"key"`
	Time    time.Time         `json:"time"`
	Answers map[string]string `json:"answers"`
	// Cluster ends the name of the build's folder in the backup. The first release named the folder by the build alone.
	Cluster string `json:"cluster,omitempty"`
}

// BackupFolder returns the name of a sealed build's folder in the backup.
func (f Facts) BackupFolder(build string) string {
	for _, seal := range []Seal{f.Seal, f.Replacing} {
		if seal.Build == build && seal.Cluster != "" {
			return build + "-" + seal.Cluster
		}
	}
	return build
}

// Sealed reports whether a build has been chosen to boot.
func (f Facts) Sealed() bool { return f.Seal.Build != "" }

// Started reports whether snowiz has made, or may have made, something outside
// the folder. These facts are then the only record of it.
func (f Facts) Started() bool {
	return f.VM.ID != 0 || f.Sealed() || f.Replacing.Build != "" || len(f.Volumes) > 0 || !f.DNS.IsZero() || slices.ContainsFunc(f.Nodes, Node.Started)
}
