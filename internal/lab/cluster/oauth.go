package cluster

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

const (
	users        = "users.user.openshift.io"
	identities   = "identities.user.openshift.io"
	groups       = "groups.user.openshift.io"
	accessTokens = "oauthaccesstokens.oauth.openshift.io"
	oauths       = "oauths.config.openshift.io"
)

// OAuthServer is the password files of the identity providers, by their names.
type OAuthServer struct {
	Wanted  map[string]string `json:"wanted,omitempty"`
	Serving map[string]string `json:"serving,omitempty"` // what its pods were started with
}

func (c *Cluster) oauthHost() string { return "oauth-openshift.apps." + c.image().Cluster }

// authentication is the operator that restarts the OAuth server some time after each change.
func authentication(c *controlPlane) error {
	config := Ref{Resource: oauths, Name: "cluster"}
	c.Ensure(config, Object{"spec": Object{}})
	c.once("kubeadmin", func() { c.Put(Ref{"secrets", "kube-system", "kubeadmin"}, Object{"data": Object{"kubeadmin": ""}}) })
	wanted := map[string]string{}
	for _, provider := range objectsAt(c.Get(config), "spec", "identityProviders") {
		if provider["type"] == "HTPasswd" {
			file, _ := base64.StdEncoding.DecodeString(Text(c.Get(Ref{"secrets", "openshift-config", Text(provider, "htpasswd", "fileData", "name")}), "data", "htpasswd"))
			wanted[Text(provider, "name")] = string(file)
		}
	}
	if c.Get(Ref{"secrets", "kube-system", "kubeadmin"}) == nil {
		wanted[""] = "" // its removal restarts the pods too
	}
	if !maps.Equal(wanted, c.OAuth.Wanted) {
		c.OAuth.Wanted = wanted
		delete(c.Began, stageKey(c.Get(config), "restarted"))
		return c.rollOut()
	}
	if !maps.Equal(wanted, c.OAuth.Serving) && c.after(c.Get(config), "restarted", 0.06) && c.server.Settings.Fault != world.LoginFails {
		c.OAuth.Serving = wanted
	}
	return nil
}

// authorize is the OAuth server's endpoint, for a client that answers challenges and wants a token at once.
func (c *controlPlane) authorize(r *http.Request) tap.Reply {
	query := r.URL.Query()
	if r.URL.Path != "/oauth/authorize" || query.Get("client_id") != "openshift-challenging-client" || query.Get("response_type") != "token" {
		return tap.JSON(http.StatusBadRequest, Object{"error": "invalid_request"})
	}
	name, password, _ := r.BasicAuth()
	for provider, file := range c.OAuth.Serving {
		if r.Header.Get("X-CSRF-Token") == "" || !hasPassword(file, name, password) {
			continue
		}
		user, identity := Ref{Resource: users, Name: name}, provider+":"+name
		if c.Ensure(user, Object{"identities": []any{identity}}); !listContains(c.Get(user), identity, "identities") {
			return tap.Text(http.StatusInternalServerError, "text/plain", "user cannot be claimed by identity")
		}
		c.Ensure(Ref{Resource: identities, Name: identity}, Object{"providerName": provider, "user": Object{"name": name}})
		token := "sha256~" + rand.Text()
		c.Put(tokenRef(token), Object{"userName": name, "userUID": Text(c.Get(user), "metadata", "uid")})
		return tap.Text(http.StatusFound, "text/plain", "").With("Location", "https://"+c.oauthHost()+"/oauth/token/implicit#access_token="+token+"&expires_in=86400&token_type=Bearer")
	}
	return tap.Text(http.StatusUnauthorized, "text/plain", "").With("Www-Authenticate", `Basic realm="openshift"`)
}

func hasPassword(file, name, password string) bool {
	return slices.ContainsFunc(strings.Split(file, "\n"), func(line string) bool {
		hash, found := strings.CutPrefix(line, name+":")
		return found && (strings.HasPrefix(hash, "$2a$") || strings.HasPrefix(hash, "$2y$")) && bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
	})
}

func tokenRef(token string) Ref {
	sum := sha256.Sum256([]byte(strings.TrimPrefix(token, "sha256~")))
	return Ref{Resource: accessTokens, Name: "sha256~" + base64.RawURLEncoding.EncodeToString(sum[:])}
}

// serveUser answers a request that has a token. It tells who that is and whether they may do everything, and no more.
func (c *controlPlane) serveUser(r *http.Request, token string) tap.Reply {
	stored := c.Get(tokenRef(token))
	name := Text(stored, "userName")
	user := c.Get(Ref{Resource: users, Name: name})
	switch {
	case user == nil || Text(user, "metadata", "uid") != Text(stored, "userUID"):
		return refuse(http.StatusUnauthorized, "Unauthorized", "Unauthorized")
	case r.URL.Path == "/apis/user.openshift.io/v1/users/~":
		return tap.JSON(http.StatusOK, user)
	case r.URL.Path == "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews" && r.Method == http.MethodPost:
		reply := tap.JSON(http.StatusCreated, Object{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "status": Object{"allowed": c.IsAdmin(name)}})
		reply.NoChange = true
		return reply
	}
	return refuse(http.StatusForbidden, "Forbidden", "the demo's cluster lets %q do nothing else", name)
}

// IsAdmin reports whether a user is bound to cluster-admin, directly or through a group.
func (o *Objects) IsAdmin(user string) bool {
	return slices.ContainsFunc(o.List(Ref{Resource: "clusterrolebindings.rbac.authorization.k8s.io"}), func(binding Object) bool {
		return Text(binding, "roleRef", "name") == "cluster-admin" && slices.ContainsFunc(objectsAt(binding, "subjects"), func(s Object) bool {
			return s["kind"] == "User" && s["name"] == user || s["kind"] == "Group" && listContains(o.Get(Ref{Resource: groups, Name: Text(s, "name")}), user, "users")
		})
	})
}

// Accepts reports whether the OAuth server takes a password, or will once it has restarted.
func (o *Objects) Accepts(user, password string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(o.OAuth.Wanted)), func(file string) bool { return hasPassword(file, user, password) })
}
