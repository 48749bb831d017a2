package state

// Addons holds the add-ons' facts that end with the cluster: a rebuild begins without them.
type Addons struct {
	// Rollouts holds, by step ID, the rollouts that are still to be waited for.
	Rollouts map[string]*OperatorRollout `json:"rollouts,omitempty"`
}
