package kube

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"snowiz/internal/secret"
	"snowiz/internal/wire"
)

// UserAPI returns one of OpenShift's "users", "identities" and "groups".
func UserAPI(plural string) Resource { return Resource{"user.openshift.io", "v1", plural} }

// Session is what a login has shown.
type Session struct {
	User  string
	Admin bool // it may do everything
}

// ErrWrongPassword is the OAuth server's refusal of a login.
var ErrWrongPassword = errors.New("the OAuth server does not take the password")

// Login is a user's login at OpenShift's OAuth server, which may be tried more than once.
type Login struct {
	Client   *Client
	Ingress  wire.Network // leads to the OAuth server
	User     string
	Password secret.Value

	token secret.Value // from a try that could not log out
}

// Try logs in, asks the API who that is, and logs out again. A token that an earlier
// try could not delete is used again, so that an outage of the API leaves none behind.
func (l *Login) Try(ctx context.Context) (Session, error) {
	if l.token.IsZero() {
		token, err := l.Client.requestToken(ctx, l.Ingress, l.User, l.Password)
		if err != nil {
			return Session{}, err
		}
		l.token = token
	}
	session, err := l.Client.sessionOf(ctx, l.token)
	if logoutErr := l.Client.deleteToken(ctx, l.token); logoutErr != nil {
		return session, cmp.Or(err, logoutErr)
	}
	l.token = secret.Value{}
	return session, err
}

func (c *Client) requestToken(ctx context.Context, ingress wire.Network, user string, password secret.Value) (token secret.Value, err error) {
	var metadata struct {
		Endpoint string `json:"authorization_endpoint"`
	}
	body, err := c.Raw(ctx, "/.well-known/oauth-authorization-server")
	if err != nil {
		return token, err
	}
	if json.Unmarshal(body, &metadata) != nil || !strings.HasPrefix(metadata.Endpoint, "https://") {
		return token, errors.New("the API names no OAuth server")
	}
	ca, err := c.IngressCA(ctx)
	if err != nil {
		return token, err
	}
	client := ingress.Client(wire.Trust{CA: ca})
	defer client.CloseIdleConnections()
	err = ingress.Once(ctx, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, metadata.Endpoint+"?client_id=openshift-challenging-client&response_type=token", nil)
		if err != nil {
			return err
		}
		request.SetBasicAuth(user, password.Reveal())
		request.Header.Set("X-CSRF-Token", "1") // without it, the server ignores the password
		response, err := client.Do(request)
		if err != nil {
			return fmt.Errorf("ask the OAuth server: %w", wire.Explain(err))
		}
		defer response.Body.Close()
		token, err = tokenIn(response)
		return err
	})
	return token, err
}

func tokenIn(response *http.Response) (secret.Value, error) {
	if response.StatusCode == http.StatusUnauthorized {
		return secret.Value{}, ErrWrongPassword
	}
	_, fragment, _ := strings.Cut(response.Header.Get("Location"), "#")
	values, _ := url.ParseQuery(fragment) // what cannot be read has no token
	if token := values.Get("access_token"); response.StatusCode == http.StatusFound && token != "" {
		return secret.New(token), nil
	}
	return secret.Value{}, fmt.Errorf("the OAuth server answers %s, with no token", response.Status)
}

// sessionOf uses the token alone, since the server would prefer a client certificate.
func (c *Client) sessionOf(ctx context.Context, token secret.Value) (Session, error) {
	config := rest.AnonymousClientConfig(c.config)
	config.BearerToken = token.Reveal()
	raw, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return Session{}, err
	}
	as := &Client{net: c.net, config: config, rest: raw, dynamic: dynamic.New(raw), contact: c.contact, patience: c.patience}
	self, err := Get[struct{ Metadata Meta }](ctx, as, UserAPI("users"), "", "~")
	if err != nil {
		return Session{}, err
	}
	review, err := fetch[struct{ Status struct{ Allowed bool } }](ctx, as, "ask what the user may do", func(ctx context.Context) (json.Marshaler, error) {
		return as.in(Resource{"authorization.k8s.io", "v1", "selfsubjectaccessreviews"}, "").Create(ctx, &unstructured.Unstructured{Object: Object{
			"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
			"spec": Object{"resourceAttributes": Object{"verb": "*", "group": "*", "resource": "*"}},
		}}, metav1.CreateOptions{})
	})
	return Session{User: self.Metadata.Name, Admin: review.Status.Allowed}, err
}

// deleteToken deletes the object that stands for a token, which is named by its hash.
func (c *Client) deleteToken(ctx context.Context, token secret.Value) error {
	const prefix = "sha256~"
	sum := sha256.Sum256([]byte(strings.TrimPrefix(token.Reveal(), prefix)))
	err := c.call(ctx, "log out", func(ctx context.Context) error {
		return c.in(Resource{"oauth.openshift.io", "v1", "oauthaccesstokens"}, "").Delete(ctx, prefix+base64.RawURLEncoding.EncodeToString(sum[:]), metav1.DeleteOptions{})
	})
	if IsNotFound(err) {
		return nil
	}
	return err
}
