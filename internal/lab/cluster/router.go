package cluster

import (
	"net/http"
	"slices"

	"snowiz/internal/lab/tap"
)

// Router is port 443 of a node. The applications behind it are the registry and the OAuth server.
type Router struct{ Server *Server }

// route returns the route for a host name, or nil, and whether a ready registry is behind it.
func (r Router) route(host string) (route Object, ready bool, err error) {
	cluster, _, err := r.Server.find(RouterPort)
	if err != nil {
		return nil, false, err
	}
	err = r.Server.readObjects(cluster, func(c *controlPlane) {
		all := c.List(Ref{Resource: routes})
		if i := slices.IndexFunc(all, func(route Object) bool { return Text(route, "spec", "host") == host }); i >= 0 && c.operatorAvailable("ingress") {
			route = all[i]
		}
		ready = Text(route, "spec", "to", "name") == "image-registry" &&
			slices.ContainsFunc(objectsAt(c.Get(registryConfig()), "status", "conditions"), func(condition Object) bool { return condition["reason"] == "Ready" })
	})
	return route, ready, err
}

// Writes implements tap.Service.
func (Router) Writes(r *http.Request) bool { return r.URL.Path == "/oauth/authorize" }

// Serve implements tap.Service. The registry knows no token, so it refuses everyone.
func (r Router) Serve(request *http.Request) tap.Reply {
	if cluster, _, err := r.Server.find(RouterPort); err == nil && request.Host == cluster.oauthHost() {
		var reply tap.Reply
		if err := r.Server.withObjects(cluster, func(c *controlPlane) { reply = c.authorize(request) }); err != nil {
			return tap.Broken(err)
		}
		reply.NoChange = reply.Status != http.StatusFound
		return reply
	}
	switch _, ready, err := r.route(request.Host); {
	case err != nil:
		return tap.Drop()
	case !ready:
		return tap.Text(http.StatusServiceUnavailable, "text/html", "<h1>Application is not available</h1>")
	}
	return tap.JSON(http.StatusUnauthorized, Object{"errors": []any{Object{"code": "UNAUTHORIZED", "message": "authentication required"}}}).
		With("Docker-Distribution-Api-Version", "registry/2.0").
		With("Www-Authenticate", `Bearer realm="https://`+request.Host+`/openshift/token"`)
}
