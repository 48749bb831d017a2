package openshift

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

const maxManifest = 4 << 20

// logins are the entries of a pull secret, by registry, namespace or repository.
type logins map[string]struct{ Auth string }

// credential returns the most specific login for a repository.
func (l logins) credential(name string) auth.Credential {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if l[name].Auth != "" {
			plain, _ := base64.StdEncoding.DecodeString(l[name].Auth) // the answers admit nothing else
			user, password, _ := strings.Cut(string(plain), ":")
			return auth.Credential{Username: user, Password: password}
		}
	}
	return auth.EmptyCredential
}

// repository reads one image from a registry.
type repository struct {
	remote   *remote.Repository
	name     string
	hasLogin bool
}

func newRepository(client *http.Client, image string, all logins) (*repository, error) {
	repo, err := remote.NewRepository(image)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", image, err)
	}
	name := repo.Reference.Registry + "/" + repo.Reference.Repository
	login := all.credential(name)
	repo.ManifestMediaTypes = []string{"application/vnd.docker.distribution.manifest.v2+json", oci.MediaTypeImageManifest, "*/*"}
	repo.Client = &auth.Client{
		Client: client, Cache: auth.NewCache(), Credential: auth.StaticCredential(repo.Reference.Registry, login),
		BlockedRealmPrefixes: []netip.Prefix{}, // with any, the library would resolve names without our dialer
	}
	return &repository{remote: repo, name: name, hasLogin: login != auth.EmptyCredential}, nil
}

func (r *repository) layers(ctx context.Context) ([]oci.Descriptor, error) {
	_, body, err := r.remote.FetchReference(ctx, r.remote.Reference.Reference)
	if err != nil {
		return nil, r.explain(err)
	}
	defer body.Close()
	var manifest oci.Manifest
	err = json.NewDecoder(io.LimitReader(body, maxManifest)).Decode(&manifest)
	return manifest.Layers, err
}

// firstComponent finds a component's image in the list that a release image
// carries in its last layer.
func (r *repository) firstComponent(ctx context.Context) (string, error) {
	layers, err := r.layers(ctx)
	if err != nil {
		return "", err
	}
	if len(layers) == 0 {
		return "", fmt.Errorf("%s is not a single release image", r.name)
	}
	body, err := r.remote.Blobs().Fetch(ctx, layers[len(layers)-1])
	if err != nil {
		return "", r.explain(err)
	}
	defer body.Close()
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return "", err
	}
	for archive := tar.NewReader(unzipped); ; {
		entry, err := archive.Next()
		if err != nil {
			return "", fmt.Errorf("find the component list of %s: %w", r.name, err)
		}
		var list struct {
			Spec struct {
				Tags []struct{ From struct{ Name string } }
			}
		}
		if path.Base(entry.Name) == "image-references" && json.NewDecoder(archive).Decode(&list) == nil && len(list.Spec.Tags) > 0 {
			return list.Spec.Tags[0].From.Name, nil
		}
	}
}

// explain turns the library's error into a refusal, a transient failure or a lasting one.
func (r *repository) explain(err error) error {
	var status int
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		status = response.StatusCode
	} else if errors.Is(err, errdef.ErrNotFound) {
		status = http.StatusNotFound
	} else if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		err = wire.Explain(err)
	}
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, errors.Is(err, auth.ErrBasicCredentialNotFound),
		strings.Contains(err.Error(), "missing username or password"): // the library has no error value for this one
		return &DeniedError{r.name, r.hasLogin}
	case status == 0:
		return fmt.Errorf("read %s: %w", r.name, err)
	}
	err = fmt.Errorf("read %s: the registry answered %d %s", r.name, status, http.StatusText(status))
	if status >= http.StatusInternalServerError {
		return engine.Transient(err)
	}
	return err
}
