package kubeadm

import (
	"context"
	"fmt"
	"strings"
)

// upgradedFile holds the version that `kubeadm upgrade` last finished with.
const upgradedFile = root + "snowiz-upgraded"

// Upgraded reports whether kubeadm has upgraded the node to a version.
func (r Report) Upgraded(version string) bool { return r.Holds(upgradedFile, []byte("v"+version)) }

// Upgrade runs `kubeadm upgrade apply` on the first control plane, and `kubeadm upgrade node` on any other node.
// The checks that the configuration ignores are ignored here too.
func (n Node) Upgrade(ctx context.Context, c Config, version string, first bool) error {
	target := ""
	if first {
		target = "v" + version
	}
	listed, _ := lookUp(c.documents[0], "nodeRegistration.ignorePreflightErrors").([]any)
	var ignored []string
	for _, name := range listed {
		ignored = append(ignored, fmt.Sprint(name))
	}
	return n.change(ctx, "upgrade", nil, "v"+version, target, strings.Join(ignored, ","))
}

// GrowFileSystem extends the root file system over its disk.
func (n Node) GrowFileSystem(ctx context.Context) error { return n.change(ctx, "grow", nil) }
