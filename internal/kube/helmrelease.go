package kube

import (
	"context"
	"strconv"
	"strings"
)

// Revision is Helm's record of one install or upgrade of a release.
type Revision struct{ Metadata Meta }

// Status returns Helm's status of it, such as "deployed" or "failed".
func (r Revision) Status() string { return r.Metadata.Labels["status"] }

// Pending reports whether helm is still installing it, or was killed while it did.
func (r Revision) Pending() bool { return strings.HasPrefix(r.Status(), "pending") }

func (r Revision) number() int {
	n, _ := strconv.Atoi(r.Metadata.Labels["version"])
	return n
}

// LatestRevision returns a release's newest revision, or nil.
func (c *Client) LatestRevision(ctx context.Context, namespace, release string) (*Revision, error) {
	revisions, err := List[*Revision](ctx, c, Resource{"", "v1", "secrets"}, namespace, "owner=helm,status!=superseded,name="+release)
	var latest *Revision
	for _, r := range revisions {
		if latest == nil || r.number() > latest.number() {
			latest = r
		}
	}
	return latest, err
}

// DeleteRevision removes the record of a revision, and none of what it installed.
func (c *Client) DeleteRevision(ctx context.Context, r *Revision) error {
	return c.Delete(ctx, Resource{"", "v1", "secrets"}, r.Metadata)
}
