package state

import "slices"

// Backup is what a folder knows of its backup. Builds and copies are ordered without
// timestamps, because the clocks of two workstations may differ.
type Backup struct {
	// Order is the position of Build among the cluster's builds: a later one has a higher
	// number. It is 0 for a build that the first release backed up.
	Build string `json:"build,omitempty"`
	Order int    `json:"order,omitempty"`
	// Copies lists the latest copies that this folder wrote or was restored from, oldest
	// first. A copy that is not among them comes from another workstation.
	Copies []Copy `json:"copies,omitempty"`
}

// Copy identifies one writing of the backup. It is saved before the copy is written.
type Copy struct {
	ID   string `json:"id" state:"key"`
	Host string `json:"host,omitempty"` // the workstation that wrote it
}

// RememberedCopies bounds Backup.Copies.
const RememberedCopies = 20

// Latest returns the last copy that was written, or the zero Copy.
func (b Backup) Latest() Copy {
	if len(b.Copies) == 0 {
		return Copy{}
	}
	return b.Copies[len(b.Copies)-1]
}

// Knows reports whether this folder wrote a copy or was restored from it, and so has all that it holds.
func (b Backup) Knows(id string) bool {
	return slices.ContainsFunc(b.Copies, func(c Copy) bool { return c.ID == id })
}

// Add records a copy that is about to replace the one with the given ID. That
// one stays in the list, because it remains in the backup for as long as writes fail.
func (b *Backup) Add(next Copy, replaced string) {
	if b.Copies = append(b.Copies, next); len(b.Copies) > RememberedCopies {
		oldest := slices.IndexFunc(b.Copies, func(c Copy) bool { return c.ID != replaced })
		b.Copies = slices.Delete(b.Copies, oldest, oldest+1)
	}
}
