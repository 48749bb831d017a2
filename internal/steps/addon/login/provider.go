package login

import (
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
)

const (
	// providerName is part of every Identity, so it must never change.
	providerName    = "snowiz"
	secretName      = "snowiz-htpasswd"
	configNamespace = "openshift-config"
)

//go:embed secret.yaml
var secretYAML addon.Template

func oauths() kube.Resource {
	return kube.Resource{Group: "config.openshift.io", Version: "v1", Plural: "oauths"}
}

func identityOf(user string) string { return providerName + ":" + user }

// userObject is a User, or an Identity.
type userObject struct {
	Metadata   kube.Meta
	Identities []string
}

// otherIdentity returns an identity of the User that is not from snowiz's provider, or "".
func (u userObject) otherIdentity() string {
	if i := slices.IndexFunc(u.Identities, func(name string) bool { return !strings.HasPrefix(name, identityOf("")) }); i >= 0 {
		return u.Identities[i]
	}
	return ""
}

// identityProvider is an entry of the OAuth settings. It is written back whole, with the fields that snowiz does not know.
type identityProvider struct {
	name, secret string // the secret is empty unless its type is HTPasswd
	whole        json.RawMessage
}

func (p *identityProvider) UnmarshalJSON(data []byte) error {
	var fields struct {
		Name     string
		HTPasswd struct{ FileData struct{ Name string } }
	}
	err := json.Unmarshal(data, &fields)
	*p = identityProvider{fields.Name, fields.HTPasswd.FileData.Name, slices.Clone(data)}
	return err
}

func (p identityProvider) MarshalJSON() ([]byte, error) { return p.whole, nil }

type oauth struct {
	Metadata kube.Meta
	Spec     struct{ IdentityProviders []identityProvider }
}

// provider is what the cluster has of snowiz's identity provider.
type provider struct {
	oauth  oauth
	index  int             // among those, or -1
	secret *passwordSecret // nil if there is none
}

func readProvider(ctx context.Context, client *kube.Client) (p provider, err error) {
	if p.oauth, err = kube.Get[oauth](ctx, client, oauths(), "", "cluster"); err != nil {
		return p, err
	}
	p.index = slices.IndexFunc(p.oauth.Spec.IdentityProviders, func(each identityProvider) bool { return each.name == providerName })
	p.secret, err = findSecret(ctx, client, secretName)
	return p, err
}

func (p provider) file() htpasswd { return p.secret.file() }

type passwordSecret struct {
	Metadata kube.Meta
	Data     struct{ HTPasswd []byte }
}

func findSecret(ctx context.Context, client *kube.Client, name string) (*passwordSecret, error) {
	return kube.Find[passwordSecret](ctx, client, kube.Core("secrets"), configNamespace, name)
}

func (s *passwordSecret) file() htpasswd {
	if s == nil {
		return nil
	}
	return parseHTPasswd(s.Data.HTPasswd)
}

// refuseOthers keeps snowiz from taking a name that is someone else's. OpenShift gives a
// name to the provider that logs it in first, and locks the other one's user out.
func (p provider) refuseOthers(ctx context.Context, r *addon.Reconciler) error {
	providers := p.oauth.Spec.IdentityProviders
	if p.index >= 0 && providers[p.index].secret != secretName {
		return engine.Refused("the cluster has an identity provider named %s that snowiz did not make", providerName).WithHint("%s", owner().ConflictHint)
	}
	if p.index < 0 && p.secret != nil && p.secret.Metadata.AppliedDigest() == "" && len(known(r.Cluster)) == 0 {
		return engine.Refused("the cluster has a Secret %s/%s that snowiz did not make", configNamespace, secretName).WithHint("%s", owner().ConflictHint)
	}
	var added []string
	for _, u := range r.Cluster.Answers.Login.Users {
		if p.file().hash(u.Name) == "" {
			added = append(added, u.Name)
		}
	}
	taken := func(user, by string) error {
		return engine.Refused("the user %s already belongs to the identity provider %s", user, by).WithHint("choose another name in login.users")
	}
	for _, name := range added {
		user, err := kube.Find[userObject](ctx, r.Client, kube.UserAPI("users"), "", name)
		if err != nil {
			return err
		}
		if user != nil && user.otherIdentity() != "" {
			by, _, _ := strings.Cut(user.otherIdentity(), ":")
			return taken(name, by)
		}
	}
	for _, other := range providers {
		if added == nil || other.secret == "" || other.name == providerName {
			continue
		}
		secret, err := findSecret(ctx, r.Client, other.secret)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(added, func(name string) bool { return secret.file().hash(name) != "" }); i >= 0 {
			return taken(added[i], other.name)
		}
	}
	return nil
}

// keep gives the cluster the file and its provider, or takes both away if the file is empty.
// The Secret is in no inventory: OpenShift's manual has users edit it with `oc replace`, which drops snowiz's annotation.
func (p provider) keep(ctx context.Context, r *addon.Reconciler, file htpasswd) error {
	wanted, listed, changed := len(file) > 0, p.index >= 0, !slices.Equal(file, p.file())
	if !changed && listed == wanted {
		return nil
	}
	return r.Change("update the password file, which restarts the OAuth server", func() (err error) {
		if err := r.ExpectOperatorRollout(ctx); err != nil {
			return err
		}
		switch {
		case !wanted || !changed:
		case p.secret == nil:
			err = r.Create(ctx, secretYAML.With(struct {
				Name string
				File []byte
			}{secretName, file.bytes()}))
		default:
			err = r.Client.PatchIfUnchanged(ctx, kube.Core("secrets"), p.secret.Metadata, kube.Object{"data": kube.Object{"htpasswd": file.bytes()}})
		}
		if err == nil && listed != wanted {
			err = p.toggle(ctx, r.Client)
		}
		if err == nil && !wanted && p.secret != nil {
			err = r.Delete(ctx, kube.Core("secrets"), p.secret.Metadata)
		}
		return err
	})
}

// toggle adds the provider to the OAuth settings, or takes it out. A patch replaces
// the whole list, so it holds only for the list that was read.
func (p provider) toggle(ctx context.Context, client *kube.Client) error {
	providers := slices.Clone(p.oauth.Spec.IdentityProviders)
	if p.index >= 0 {
		providers = slices.Delete(providers, p.index, p.index+1)
	} else {
		providers = append(providers, identityProvider{whole: json.RawMessage(
			`{"name": "` + providerName + `", "type": "HTPasswd", "mappingMethod": "claim", "htpasswd": {"fileData": {"name": "` + secretName + `"}}}`)})
	}
	return client.PatchIfUnchanged(ctx, oauths(), p.oauth.Metadata, kube.Object{"spec": kube.Object{"identityProviders": providers}})
}
