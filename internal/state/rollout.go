package state

// OperatorRollout is a rollout of OpenShift's operators that snowiz has caused and not yet seen finish.
type OperatorRollout struct {
	// Except names the operators that were broken before the change, and are not waited for.
	Except []string `json:"except,omitempty"`
}
