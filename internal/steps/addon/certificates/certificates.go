// Package certificates gives the user's own services their serving certificates,
// and rotates every certificate of the cluster's CA.
package certificates

import (
	"context"
	"fmt"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Consumer is another add-on that has a certificate from the CA, and so takes part in a rotation.
type Consumer interface {
	Certificate() answers.Certificate
	// Reconcile returns once the add-on serves its certificate, and its clients have the trust bundle.
	Reconcile(context.Context, *addon.Reconciler, ca.Renewal) error
}

// Set is all the certificates that the answers ask for.
type Set struct {
	Cluster   *cluster.Cluster
	Consumers []Consumer
}

// All returns the consumers' certificates, and then the user's.
func (s Set) All() []answers.Certificate {
	var all []answers.Certificate
	for _, consumer := range s.Consumers {
		all = append(all, consumer.Certificate())
	}
	return append(all, s.Cluster.Answers.Certificates...)
}

// NeedsCA reports whether the CA is in use. That holds until the end of a rotation,
// even if every certificate is no longer in the answers.
func (s Set) NeedsCA() bool { return len(s.All()) > 0 || ca.Rotating(s.Cluster) }

// Step keeps the user's certificates in place, and finishes any rotation.
func (s Set) Step() engine.Step {
	return addon.Step(s.Cluster, stepid.Certificates, "Certificates", func(ctx context.Context, r *addon.Reconciler) (string, error) {
		rotating := ca.Rotating(s.Cluster)
		if !rotating && len(s.Cluster.Answers.Certificates) == 0 {
			return "none for services of your own", nil
		}
		if err := r.Connect("issue the certificates, and hand them to their services"); err != nil {
			return "", err
		}
		result := fmt.Sprintf("%d in place", len(s.All()))
		if rotating {
			return result, s.rotate(ctx, r)
		}
		return result, reconcileServices(ctx, r, s.Cluster.Answers.Certificates, ca.Renew)
	})
}
