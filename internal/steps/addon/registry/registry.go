// Package registry runs an image registry in the cluster, with a certificate from
// the cluster's CA. It has two backends: Operator configures OpenShift's own registry,
// and Standalone deploys the distribution registry.
package registry

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

const certificateSecret = "registry-certificates"

func owner() addon.Owner {
	return addon.Owner{ID: stepid.Registry, ConflictHint: "delete it, or set registry.enabled to false"}
}

// Backend is one way to run the registry.
type Backend interface {
	// Certificate describes the registry's serving certificate.
	Certificate() answers.Certificate
	// Reconcile sets the registry up, and returns once it answers with that certificate.
	Reconcile(context.Context, *addon.Reconciler, ca.Renewal) error

	// host returns the registry's name outside the cluster, as it starts an image's name.
	host() string
	// remove stops the registry, and keeps its images.
	remove(context.Context, *addon.Reconciler) error
	access() (*Access, error)
	// withUndo gives the step an Owns and an Undo, if the registry leaves something for destroy to remove.
	withUndo(engine.Step) engine.Step
}

// Step sets the registry up, or takes it down and keeps its images.
func Step(c *cluster.Cluster, b Backend) engine.Step {
	return b.withUndo(addon.Step(c, stepid.Registry, "Registry", func(ctx context.Context, r *addon.Reconciler) (string, error) {
		if !c.Answers.Registry.Enabled {
			return "off; its images are kept", takeDown(ctx, r, b)
		}
		what := "set up the registry at " + b.host()
		if err := r.Connect(what); err != nil {
			return "", err
		}
		if !Deployed(c) {
			if err := r.Change(what, func() error { return setDeployed(c, true) }); err != nil {
				return "", err
			}
		}
		// In a rotation, the certificates step decides when the new CA may be used.
		return b.host(), b.Reconcile(ctx, r, ca.Renewal(!ca.Rotating(c)))
	}))
}

func takeDown(ctx context.Context, r *addon.Reconciler, b Backend) error {
	const what = "take the registry down, and keep its images"
	if !Deployed(r.Cluster) {
		return nil
	}
	if err := r.Connect(what); err != nil {
		return err
	}
	return r.Change(what, func() error {
		if err := b.remove(ctx, r); err != nil {
			return err
		}
		return setDeployed(r.Cluster, false)
	})
}

// Deployed reports whether snowiz has begun to set the registry up, and has not taken it down since.
func Deployed(c *cluster.Cluster) bool { return c.State.View().PKI.Registry }

func setDeployed(c *cluster.Cluster, deployed bool) error {
	return c.State.Update(func(f *state.Facts) { f.PKI.Registry = deployed })
}

// Access is how to log in to the registry. OpenShift's has no account of its own.
type Access struct {
	Host     string `json:"host"`
	Login    string `json:"login"` // a shell command, with no secret in it
	CA       string `json:"ca"`
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
}

// AccessOf returns how to log in, or nil if there is no registry.
func AccessOf(c *cluster.Cluster, b Backend) (*Access, error) {
	if !c.Answers.Registry.Enabled || !Deployed(c) {
		return nil, nil
	}
	return b.access()
}

// newAccess returns an Access whose Login still needs the password on its standard input.
func newAccess(c *cluster.Cluster, host, user string) *Access {
	caFile := c.State.Path(state.CAFile)
	login := fmt.Sprintf("podman login --cert-dir %s --username %s --password-stdin %s", remote.Quote(filepath.Dir(caFile)), user, host)
	return &Access{Host: host, CA: caFile, Login: login}
}

// probe sends a request to the registry from the workstation, over verified TLS.
// It fails unless the registry serves the issued certificate, and answers with the status.
func probe(ctx context.Context, c *cluster.Cluster, host string, issued ca.Issued, authorization string, status int) error {
	client := c.Net.At(c.IngressAddress()).Client(wire.Trust{CA: issued.Trusted.PEM()})
	defer client.CloseIdleConnections()
	url := "https://" + host + "/v2/"
	return c.Net.Once(ctx, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		if authorization != "" {
			request.Header.Set("Authorization", authorization)
		}
		response, err := client.Do(request)
		if err != nil {
			return fmt.Errorf("ask %s: %w", url, wire.Explain(err))
		}
		defer response.Body.Close()
		switch {
		case !response.TLS.PeerCertificates[0].Equal(issued.Leaf.Certificate):
			return fmt.Errorf("%s is still served with another certificate", url)
		case response.StatusCode != status:
			return fmt.Errorf("%s answers %s, not %d %s", url, response.Status, status, http.StatusText(status))
		}
		return nil
	})
}
