package state

// Inventory lists the objects that each add-on has applied to the cluster, by
// the add-on's step ID and in the order in which they were first applied.
type Inventory map[string][]Object

// Object is one entry of the inventory. It is saved before the object is written,
// so the object may not exist.
type Object struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind" state:"key"`
	Namespace  string `json:"namespace,omitempty" state:"key"`
	Name       string `json:"name" state:"key"`
	// Digests identify the manifest that was last sent, and the one before it in case
	// that write was lost. An object that carries neither is no longer the add-on's.
	Digests []string `json:"digests,omitempty"`
	// Retain marks an object that is never deleted: it holds data, or the user made it.
	Retain bool `json:"retain,omitempty"`
}
