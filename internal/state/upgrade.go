package state

// Upgrade is saved before an upgrade is asked for, and cleared when the records have followed it.
type Upgrade struct {
	To string `json:"to" state:"key"`
	// Cordoned names the node that snowiz has cordoned for it.
	Cordoned string `json:"cordoned,omitempty"`
}
