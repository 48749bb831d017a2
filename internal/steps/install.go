// Package steps owns what an install does: each distribution's list of steps,
// the steps themselves, and the checks that come before them.
package steps

import (
	"snowiz/internal/openshift"
	"snowiz/internal/steps/cluster"
)

// Install is a cluster with the steps that have no package of their own yet.
type Install struct {
	*cluster.Cluster

	resolved cluster.Lazy[openshift.Release]
	glibc    cluster.Lazy[openshift.Glibc]
	session  session
}
