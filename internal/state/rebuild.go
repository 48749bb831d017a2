package state

import "time"

// PreviousBuild is what a rebuild sets aside, so that it can be called off.
type PreviousBuild struct {
	Generation int       `json:"generation,omitempty"`
	MAC        string    `json:"mac,omitempty"`
	Release    Release   `json:"release,omitzero"`
	Build      Build     `json:"build"`
	Booted     time.Time `json:"booted,omitzero"`
	Completed  time.Time `json:"completed,omitzero"`
	Kubeadm    Kubeadm   `json:"kubeadm,omitzero"`
}

// Unseal sets the sealed build aside for one on disks of another generation.
func (f *Facts) Unseal(generation int) {
	f.PreviousBuild = &PreviousBuild{f.Generation, f.MAC, f.Release, f.Build, f.Booted, f.Completed, f.Kubeadm}
	f.Replacing, f.Seal, f.Build = f.Seal, Seal{}, Build{}
	f.Generation, f.Booted, f.Completed = generation, time.Time{}, time.Time{}
}

// Reseal takes back an Unseal, and reports whether there was one to take back.
func (f *Facts) Reseal() bool {
	old := f.PreviousBuild
	if old == nil {
		return false
	}
	f.Generation, f.MAC, f.Release, f.Build = old.Generation, old.MAC, old.Release, old.Build
	f.Booted, f.Completed, f.Kubeadm = old.Booted, old.Completed, old.Kubeadm
	f.Seal, f.Replacing, f.PreviousBuild, f.Rebuilding = f.Replacing, Seal{}, nil, false
	f.VM.Discard = nil // those are the disks that stay
	return true
}
