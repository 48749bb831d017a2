package steps

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/stepid"
)

// RotationSteps returns the steps that replace the certificates. A new CA is in
// the backup before anything relies on it.
func (rb *Runbook) RotationSteps() []engine.Step {
	certs, uses := rb.Certificates(), []string{"pki", "host.sshConfig"}
	first := entry(ca.Step(rb.Cluster, certs.All()), noGroup, uses)
	if rb.Answers.Backup.Dir == "" {
		return []engine.Step{first, entry(certs.Step(), noGroup, uses, stepid.CA)}
	}
	return []engine.Step{
		first,
		entry(rb.Backups.Step(), groupSNO, nil, stepid.CA),
		entry(certs.Step(), noGroup, uses, stepid.Backup),
		entry(rb.Backups.FinalStep(), groupSNO, nil, stepid.Certificates),
	}
}

// Rotate replaces every certificate, and with replaceCA the CA too.
func (rb *Runbook) Rotate(ctx context.Context, req Request, replaceCA bool) error {
	if err := requireFor(req.Unavailable, rb.RotationSteps(), nil); err != nil {
		return err
	}
	rb.State.Hold()
	// Conflicts come first: once a rotation is on record, the steps report only that it is unfinished.
	if err := refuseConflicts(ctx, rb.RotationSteps()); err != nil {
		return err
	}
	resumed, err := beginRotation(ctx, rb, replaceCA)
	if err == nil {
		err = rb.State.Commit()
	}
	if err != nil {
		return err
	}
	if resumed {
		req.Note("Carrying on with the rotation that was interrupted.")
	}
	return runList(ctx, rb, req, rb.RotationSteps())
}

// beginRotation is certificates.Set.BeginRotation, after a check that the rotation can be finished.
func beginRotation(ctx context.Context, rb *Runbook, replaceCA bool) (resumed bool, err error) {
	certs := rb.Certificates()
	if !certs.NeedsCA() {
		return false, engine.Failed("the cluster %s has no certificates from snowiz", rb.State.Name).
			WithHint("set registry.enabled or tls.issuer: ca, or list certificates, in its answers, and apply them")
	}
	if err := rb.RequireInstalled(); err != nil {
		return false, err
	}
	if err := rb.Backups.RefuseOutdated(ctx); err != nil {
		return false, err
	}
	client, err := rb.Kube()
	if err != nil {
		return false, err
	}
	if _, err := client.Nodes(ctx); err != nil {
		return false, engine.Failed("the cluster does not answer: %w", err).WithHint("if it is off, `snowiz start %s` brings it up", rb.State.Name)
	}
	return certs.BeginRotation(replaceCA)
}
