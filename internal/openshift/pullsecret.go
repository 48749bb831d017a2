package openshift

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"snowiz/internal/wire"
)

// DeniedError is a registry's refusal of the pull secret.
type DeniedError struct {
	Repository string
	HadLogin   bool
}

func (e *DeniedError) Error() string {
	if !e.HadLogin {
		return "the pull secret has no login for " + e.Repository
	}
	return "the pull secret may not read " + e.Repository
}

// TryPullSecret reads the manifest of one of a release's component images, as
// the image build will. The release image itself is public, and proves nothing.
// It returns the repository that accepted the pull secret.
func TryPullSecret(ctx context.Context, net wire.Network, c Config, releaseImage string) (string, error) {
	var pull struct{ Auths logins }
	if json.Unmarshal([]byte(c.PullSecret.Reveal()), &pull) != nil {
		return "", errors.New("the pull secret is not JSON")
	}
	client := net.PublicClient(c.TrustBundle)
	// try visits each location of an image until one serves it.
	try := func(image string, visit func(context.Context, *repository) error) (name string, err error) {
		for _, location := range c.locations(image) {
			var repo *repository
			if repo, err = newRepository(client, location, pull.Auths); err != nil {
				continue
			}
			if err = net.Read(ctx, func(ctx context.Context) error { return visit(ctx, repo) }); err == nil {
				return repo.name, nil
			}
		}
		return "", err
	}
	var component string
	if _, err := try(releaseImage, func(ctx context.Context, r *repository) (err error) {
		component, err = r.firstComponent(ctx)
		return err
	}); err != nil {
		return "", err
	}
	return try(component, func(ctx context.Context, r *repository) error {
		_, err := r.layers(ctx)
		return err
	})
}

// locations returns an image's names at its mirrors, or its own name if it has none.
func (c Config) locations(image string) []string {
	var locations []string
	for _, m := range c.Mirrors {
		if rest, ok := strings.CutPrefix(image, m.Source); ok && strings.IndexAny(rest, "/@:") == 0 {
			for _, mirror := range m.Mirrors {
				locations = append(locations, mirror+rest)
			}
		}
	}
	if locations == nil {
		return []string{image}
	}
	return locations
}
