package cli

import (
	"context"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
)

// canAsk reports whether a question would be put to a person.
func (a *app) canAsk() bool { return !a.yes && !a.nonInteractive && a.console.CanPrompt() }

// confirm asks before something that cannot be taken back, unless --yes has answered.
func (a *app) confirm(ctx context.Context, question string, lines []string) error {
	agreed, err := a.offer(ctx, question, lines, a.yes)
	switch {
	case err != nil || agreed:
		return err
	case a.canAsk():
		return engine.Refused("not confirmed, so nothing was changed")
	}
	a.list(lines)
	return engine.Refused("%s There is no terminal to ask on, so nothing was changed", question).WithHint("confirm with --yes")
}

// offer asks about something optional. With --yes, or with nobody to ask, the answer is unattended.
func (a *app) offer(ctx context.Context, question string, lines []string, unattended bool) (bool, error) {
	if a.canAsk() {
		return a.console.Confirm(ctx, question, lines)
	}
	if unattended {
		a.list(lines)
	}
	return unattended, nil
}

func (a *app) list(lines []string) {
	for _, line := range lines {
		a.console.Print("  %s", line)
	}
}

// confirmErasure is confirm for the loss of a cluster's data: a person must type its name.
func (a *app) confirmErasure(ctx context.Context, c answers.Cluster, question string, lines []string) error {
	if !a.canAsk() {
		return a.confirm(ctx, question, lines)
	}
	a.console.List(lines)
	typed, err := a.console.AskLine(ctx, question+" Type "+c.Name+" to confirm", "")
	if err == nil && typed != c.Name && typed != c.Domain() {
		return engine.Refused("the name %s was not typed, so nothing was changed", c.Name)
	}
	return err
}
