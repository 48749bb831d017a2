package state

import "time"

// PreviousBuild holds the facts of the build that a rebuild replaces, so that the rebuild can be cancelled.
type PreviousBuild struct {
	Generation int       `json:"generation,omitempty"`
	MAC        string    `json:"mac,omitempty"`
	Release    Release   `json:"release,omitzero"`
	Build      Build     `json:"build"`
	Booted     time.Time `json:"booted,omitzero"`
	Completed  time.Time `json:"completed,omitzero"`
	Kubeadm    Kubeadm   `json:"kubeadm,omitzero"`
	Objects    Inventory `json:"objects,omitempty"`
	Addons     Addons    `json:"addons,omitzero"`
}

// Unseal begins a rebuild. It moves the sealed build to Replacing and PreviousBuild,
// and sets the generation of the new disks.
func (f *Facts) Unseal(generation int) {
	f.PreviousBuild = &PreviousBuild{f.Generation, f.MAC, f.Release, f.Build, f.Booted, f.Completed, f.Kubeadm, f.Objects, f.Addons}
	f.Objects, f.Addons = nil, Addons{}
	f.Replacing, f.Seal, f.Build = f.Seal, Seal{}, Build{}
	f.Generation, f.Booted, f.Completed = generation, time.Time{}, time.Time{}
}

// Reseal undoes Unseal, and reports whether there was one to undo.
func (f *Facts) Reseal() bool {
	old := f.PreviousBuild
	if old == nil {
		return false
	}
	f.Generation, f.MAC, f.Release, f.Build = old.Generation, old.MAC, old.Release, old.Build
	f.Booted, f.Completed, f.Kubeadm = old.Booted, old.Completed, old.Kubeadm
	f.Objects, f.Addons = old.Objects, old.Addons
	f.Seal, f.Replacing, f.PreviousBuild, f.Rebuilding = f.Replacing, Seal{}, nil, false
	f.VM.Discard = nil // it listed the previous build's disks, which are now kept
	return true
}
