package dns

import (
	"fmt"
	"strings"
)

// Op is what a Change does.
type Op int

// Forget, Leave and Confirm touch only the claims; the rest write to the provider.
const (
	Forget  Op = iota // the row is gone, or the rest of the plan deals with it
	Leave             // somebody has changed the row since snowiz wrote it, so it stays
	Confirm           // an interrupted write took effect
	Create
	Update  // a row of ours
	Borrow  // somebody else's row, which needs consent
	Remove  // a row that we made
	Restore // a row that we borrowed
)

// Change is one difference between the wanted records and a provider's rows.
type Change struct {
	Op    Op
	Row   Row    // as it is; unset for Create, and if the row is gone
	To    Record // unset for Remove, Leave and Forget
	Claim Claim  // unset for Create and Borrow
}

// Writes reports whether the change reaches the provider.
func (c Change) Writes() bool { return c.Op > Confirm }

func (c Change) String() string {
	var text string
	switch {
	case c.Op == Leave:
		return fmt.Sprintf("leave %s, %s", c.Claim.Record().Label(), c.whyLeft())
	case !c.Writes():
		return "update the saved facts of " + c.Claim.Record().Label()
	case c.Op == Create:
		text = fmt.Sprintf("add %s → %s", c.To.Label(), c.To.Value)
	case c.Op == Remove:
		text = "remove " + c.Row.Label()
	case c.Op == Restore:
		text = fmt.Sprintf("restore %s to %s", c.To.Label(), c.To.Value)
	case c.Row.Value != c.To.Value:
		text = fmt.Sprintf("change %s from %s to %s", c.To.Label(), c.Row.Value, c.To.Value)
	case c.Row.Disabled:
		text = "enable " + c.To.Label()
	default:
		text = fmt.Sprintf("change the TTL of %s from %d to %d", c.To.Label(), c.Row.TTL, c.To.TTL)
	}
	if c.Row.Caution != "" {
		text += " (" + c.Row.Caution + ")"
	}
	return text
}

// whyLeft says what has become of a row that snowiz wrote.
func (c Change) whyLeft() string {
	switch {
	case !c.Claim.sameSet(c.Row.Record):
		return fmt.Sprintf("which somebody has changed to %s (%s)", c.Row.Label(), strings.TrimSpace(c.Row.Type+" "+c.Row.Value))
	case c.Row.Value != c.Claim.Value:
		return fmt.Sprintf("which somebody has pointed to %s in place of %s", c.Row.Value, c.Claim.Value)
	}
	return fmt.Sprintf("which points to %s and has aliases that somebody added", c.Row.Value)
}
