package world

import "cmp"

// WorkstationGlibc returns the version of the workstation's C library.
func (n Network) WorkstationGlibc() Version { return Version(cmp.Or(n.Glibc, "2.41")) }
