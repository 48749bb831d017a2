package steps

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// preflightStep returns the step that runs the checks.
func preflightStep(c *cluster.Cluster, checks []engine.Check) engine.Step {
	result := engine.Todo("check the answers against your machines and network")
	if len(checks) == 0 {
		result = engine.Done("nothing to check")
	}
	return engine.Step{
		ID: stepid.Preflight, Title: "Checks",
		Observe: func(context.Context) (engine.Finding, error) { return result, nil },
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			outcomes := engine.RunChecks(ctx, checks, c.Pace.Check)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			passed := 0
			for _, o := range outcomes {
				switch o.Verdict {
				case engine.VerdictPass:
					passed++
					r.Log("%s: %s", o.Check, o.Text)
				case engine.VerdictWarn:
					r.Warn(engine.Warning{Text: o.Check + ": " + o.Text, Hint: o.Hint})
				case engine.VerdictNotChecked:
					r.Warn(engine.Warning{Text: o.Check + ": not checked: " + o.Text, Hint: o.Hint})
				case engine.VerdictSkipped:
					r.Log("%s: skipped", o.Check)
				}
			}
			if err := refusalOf(outcomes, c.Yes); err != nil {
				return err
			}
			result = engine.Done("%d of %d passed", passed, len(outcomes))
			return nil
		},
	}
}

// refusalOf returns one error with every outcome that holds up a run, or nil.
func refusalOf(outcomes []engine.Outcome, consent bool) error {
	var found []error
	var stopped []string
	unskippable := false
	for _, o := range outcomes {
		switch {
		case o.Verdict == engine.VerdictStop:
			stopped, unskippable = append(stopped, o.Check), unskippable || o.Unskippable
		case o.Verdict != engine.VerdictAsk || consent:
			continue
		case !strings.Contains(o.Hint, "--yes"):
			o.Hint = strings.TrimPrefix(o.Hint+"; confirm with --yes", "; ")
		}
		found = append(found, errors.New(withFix(o.Check+": "+o.Text, o.Hint)))
	}
	if found == nil {
		return nil
	}
	hint := "this run changed nothing"
	if stopped != nil && !unskippable {
		hint += fmt.Sprintf("; to go on regardless, add --skip-check %s", strings.Join(stopped, ","))
	}
	return engine.Refused("%s", errors.Join(found...)).WithHint("%s", hint)
}

// withFix puts a hint under its reason, for an error that holds several reasons.
func withFix(reason, hint string) string {
	if hint == "" {
		return reason
	}
	return reason + "\n  fix: " + strings.ReplaceAll(hint, "\n", "\n    ")
}

// rangesCheck returns the check that the cluster's own ranges do not hide the workstation.
func rangesCheck(c *cluster.Cluster) engine.Check {
	return engine.Check{
		Name: "ranges", Steps: []string{stepid.Seal}, Keys: []string{"node.address", "network.pods", "network.services"}, NotNeeded: c.Phase().Sealed(),
		Run: func(context.Context) engine.Outcome { return checkRanges(c) },
	}
}

// checkRanges looks at the workstation; validation has covered the node and its resolvers.
func checkRanges(c *cluster.Cluster) engine.Outcome {
	n := c.Answers.Network
	local := c.Net.LocalAddrs()
	taken := slices.Concat(n.Machine, n.Pods, n.Services)
	for _, addr := range local {
		taken = append(taken, netip.PrefixFrom(addr, addr.BitLen()))
	}
	var f cluster.Faults
	for _, r := range []struct {
		key    string
		ranges []netip.Prefix
	}{{"network.pods", n.Pods}, {"network.services", n.Services}} {
		for _, prefix := range r.ranges {
			if i := slices.IndexFunc(local, prefix.Contains); i >= 0 {
				hint := "set " + r.key + " to a free range"
				if free := answers.FreeRange(prefix, 132, taken); free.IsValid() {
					taken, hint = append(taken, free), hint+", such as "+free.String()
				}
				f.Add(engine.VerdictStop, hint,
					"this workstation's address %s lies in %s (%s), so the cluster could not answer it", local[i], r.key, prefix)
			}
		}
	}
	return f.OrPass("this workstation's addresses lie outside the cluster's ranges")
}

// Precautions names what a new cluster had better have, while there is still time to give it.
func (rb *Runbook) Precautions() (warnings []engine.Warning) {
	if rb.Phase().Sealed() {
		return nil
	}
	if rb.Answers.IsOpenShift() && len(rb.Answers.Cluster.SSHKeys) == 0 {
		warnings = append(warnings, engine.Warning{
			Text: "there is no SSH key, so nobody can log in to a node whose install fails",
			Hint: "set cluster.sshKeys before the first boot",
		})
	}
	if rb.Answers.Backup.Dir == "" {
		warnings = append(warnings, engine.Warning{
			Text: "there is no backup, so the cluster's credentials will be only on this workstation",
			Hint: "set backup.dir, now or later",
		})
	}
	return warnings
}
