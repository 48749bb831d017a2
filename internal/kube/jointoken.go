package kube

import (
	"cmp"
	"context"
	"strings"
	"time"

	"snowiz/internal/secret"
)

// joinLabel marks a bootstrap token with the node that it was made for.
const joinLabel = "snowiz/join"

// CreateJoinToken lets the holder of a bootstrap token join the cluster, until it expires.
func (c *Client) CreateJoinToken(ctx context.Context, node string, token secret.Value, expires time.Time) error {
	id, private, _ := strings.Cut(token.Reveal(), ".")
	o := NewObject("v1", "Secret", System, BootstrapToken(id).Name)
	o.ensure("metadata")["labels"] = Object{joinLabel: node}
	o["type"], o["stringData"] = "bootstrap.kubernetes.io/token", Object{
		"token-id": id, "token-secret": private, "expiration": expires.UTC().Format(time.RFC3339), "description": "made by snowiz for " + node,
		"usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true", "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
	}
	return c.Apply(ctx, o)
}

// DeleteJoinTokens deletes every token that was made for a node, also by a run that was killed.
func (c *Client) DeleteJoinTokens(ctx context.Context, node string) error {
	tokens, err := List[struct{ Metadata Meta }](ctx, c, Core("secrets"), System, joinLabel+"="+node)
	for _, token := range tokens {
		err = cmp.Or(err, c.Delete(ctx, Core("secrets"), token.Metadata))
	}
	return err
}

// DeleteUploadedCertificates deletes the encrypted CA keys that kubeadm stored for a joining control plane.
func (c *Client) DeleteUploadedCertificates(ctx context.Context) error {
	stored, err := Find[struct{ Metadata Meta }](ctx, c, Core("secrets"), System, "kubeadm-certs")
	if stored == nil {
		return err
	}
	return c.Delete(ctx, Core("secrets"), stored.Metadata)
}
