package state

import "path"

// Addons holds the add-ons' facts that end with the cluster: a rebuild begins without them.
type Addons struct {
	// Rollouts holds, by step ID, the rollouts that are still to be waited for.
	Rollouts map[string]*OperatorRollout `json:"rollouts,omitempty"`

	TLS       TLS            `json:"tls,omitzero"`
	Storage   Storage        `json:"storage,omitzero"`
	Users     []User         `json:"users,omitempty"`
	Operators []Subscription `json:"operators,omitempty"`
	// KubeadminRemoved is saved before the installer's account is deleted.
	KubeadminRemoved bool `json:"kubeadminRemoved,omitempty"`
}

// Storage holds the sizes, in bytes, of the data disk and of what is on it.
type Storage struct {
	Disk int64 `json:"disk,omitempty"` // as it was last seen in the VM
	// Pool is the size of disk that the thin pool was made or grown for. It is saved before the LVMCluster is made.
	Pool int64 `json:"pool,omitempty"`
	// Proven means that a pod has written to a volume.
	Proven bool `json:"proven,omitempty"`
}

// User is a login that snowiz keeps, saved before its line is written.
type User struct {
	Name  string `json:"name" state:"key"`
	Admin bool   `json:"admin,omitempty"`
	// Proven is a digest of the line, salt included, and of the role with which a login last worked.
	Proven string `json:"proven,omitempty"`
}

// Subscription is an operator that snowiz installs, saved before it is subscribed to.
type Subscription struct {
	Package   string `json:"package" state:"key"`
	Namespace string `json:"namespace"`
	// Ready means that it has been seen to work. From then on it is never installed anew.
	Ready bool `json:"ready,omitempty"`
	// RemovingCSV is saved before the Subscription, which alone names it, is deleted.
	RemovingCSV string `json:"removingCSV,omitempty"`
}

// UserPassword returns the name, within a build, of the file with a user's password.
func UserPassword(user string) string { return "auth/users/" + user + ".password" }

// IsUserPassword reports whether a file of a cluster's folder is a UserPassword.
func IsUserPassword(name string) bool {
	matched, _ := path.Match(BuildFile("*", UserPassword("*")), name)
	return matched
}
