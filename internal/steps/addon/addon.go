package addon

import (
	"context"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
)

// Addon is a step, and all that the commands show and ask about it. Every other
// field is optional. The zero Addon is one that the answers do not ask for, and
// that has left nothing to remove.
//
// Every command makes its add-ons from the answers that it has read, so making
// one reads nothing but the answers and the cluster's folder, and cannot fail.
type Addon struct {
	engine.Step
	Checks []engine.Check
	// DuringInstall means that it needs no cluster, and starts after the checks.
	DuringInstall bool

	// Removals names what the step would delete because it is no longer in the answers, such
	// as "the user anna". The step is refused until the user has agreed to that.
	Removals []string

	// Status gives the add-on's line in `status`. It has two seconds, and only the
	// answers in steps.StatusKeys. An error means that the status is unknown.
	Status func(context.Context, *kube.Client) (text string, healthy bool, err error)
	// Summary is its part of the summary of a finished install. It holds no secret.
	Summary []cluster.Row
}

// WithConsent makes the step and its checks ask for the removals. The check is the
// question: the wizard's review shows it, and --yes answers it. The step refuses by
// itself as well, so that skipping the check removes nothing.
func (a Addon) WithConsent(c *cluster.Cluster) Addon {
	if len(a.Removals) == 0 || !c.Phase().Installed() {
		return a
	}
	question := engine.VerdictAsk.Say("snowiz would remove what is no longer in the answers: %s", strings.Join(a.Removals, ", ")).
		WithHint("confirm with --yes; to keep it, put it back in the answers, or add --skip %s", a.ID)
	observe := a.Observe
	a.Checks = append(a.Checks, engine.Check{
		Name: a.ID + "-removal", Steps: []string{a.ID}, Unskippable: true,
		Run: func(ctx context.Context) engine.Outcome {
			// Nobody is asked to agree to what would then be refused.
			if found, err := observe(ctx); err == nil && found.Status == engine.StatusConflict {
				return engine.VerdictStop.Say("%s", found.Why).WithHint("%s", found.Hint)
			}
			return question
		},
	})
	a.Observe = func(ctx context.Context) (engine.Finding, error) {
		if !c.Yes {
			return engine.Conflict("%s", question.Text).WithHint("%s", question.Hint), nil
		}
		return observe(ctx)
	}
	return a
}
