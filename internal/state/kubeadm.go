package state

// The files of a kubernetes build, besides its Kubeconfig.
const (
	BootstrapToken = "auth/bootstrap-token"
	SSHKey         = "ssh/id_ed25519"
	SSHPublicKey   = "ssh/id_ed25519.pub"
	KnownHosts     = "ssh/known_hosts"
)

// Kubeadm holds the facts of a kubernetes install.
type Kubeadm struct {
	// Address is where the node listens, once it is known.
	Address  string `json:"address,omitempty"`
	NodeName string `json:"nodeName,omitempty"`
	// SharedEndpoint is set for a build that has a controlPlaneEndpoint. Those of the first release have none.
	SharedEndpoint bool `json:"sharedEndpoint,omitempty"`
	// Routed is saved before a node gets routes to the pods of another, so that they go with the last further node.
	Routed bool `json:"routed,omitempty"`
}
