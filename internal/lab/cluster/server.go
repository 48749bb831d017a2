// Package cluster simulates Kubernetes and OpenShift clusters: which guests are
// their nodes, the API with a small object store, and controllers that keep the
// objects in step with the nodes.
package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// The ports that a cluster's nodes listen on.
const (
	APIPort       = 6443
	RouterPort    = 443
	firstNodePort = 30000
)

// Server is the API server of whichever node has an address.
type Server struct {
	Store    *world.Store
	Settings world.Settings
	Key      certs.Pair // the key that all nodes share
	Root     string     // stands for the system's CAs, in PEM
	Address  netip.Addr
	Quiet    *Quiet
}

// find returns the node at the server's address and its cluster, if the node answers on a port now.
func (s *Server) find(port uint16) (*Cluster, Member, error) {
	w, err := s.Store.Read()
	if err != nil {
		return nil, Member{}, err
	}
	cluster, self := At(w, s.Settings.Fault, s.Address)
	if !cluster.Serves(self, port) {
		return nil, Member{}, errors.New("the API is down")
	}
	return cluster, self, nil
}

// TLS presents the certificate of the image that the node runs at the time, or a named one for its TLS name.
func (s *Server) TLS() *tls.Config {
	return &tls.Config{
		ClientAuth: tls.RequestClientCert,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			cluster, self, err := s.find(APIPort)
			if err != nil {
				return nil, err
			}
			choices := []certs.Pair{{Cert: self.Guest.Image.ServingCert, Key: s.Key.Key}}
			if objects, err := s.currentObjects(cluster); err == nil && objects.Serving.APIName == hello.ServerName {
				choices = slices.Insert(choices, 0, objects.Serving.API)
			}
			return firstUsable(choices)
		},
	}
}

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")
}

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	cluster, _, err := s.find(APIPort)
	if err != nil {
		return tap.Drop() // a connection from before the node went down
	}
	image := cluster.image()
	switch r.URL.Path {
	case "/readyz", "/livez", "/healthz":
		return tap.Text(http.StatusOK, "text/plain", "ok")
	case "/version":
		version := kubernetesMinor(image.Release)
		full := fmt.Sprintf("v1.%d.5", version)
		if cluster.lead.Kubeadm {
			full = "v" + image.Release
		}
		return tap.JSON(http.StatusOK, Object{"major": "1", "minor": fmt.Sprint(version), "gitVersion": full, "platform": "linux/amd64"})
	}
	token, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	serve := func(c *controlPlane) tap.Reply { return c.serveAdmin(r) }
	options := x509.VerifyOptions{Roots: certs.Pool(image.ClientCA), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	switch {
	case r.URL.Path == "/.well-known/oauth-authorization-server" && !cluster.lead.Kubeadm:
		return tap.JSON(http.StatusOK, Object{"issuer": "https://" + cluster.oauthHost(), "authorization_endpoint": "https://" + cluster.oauthHost() + "/oauth/authorize"})
	case len(r.TLS.PeerCertificates) > 0: // a certificate wins over a token
		if _, err := r.TLS.PeerCertificates[0].Verify(options); err != nil {
			return refuse(http.StatusUnauthorized, "Unauthorized", "Unauthorized")
		}
	case hasToken:
		serve = func(c *controlPlane) tap.Reply { return c.serveUser(r, token) }
	default:
		return refuse(http.StatusForbidden, "Forbidden", `forbidden: User "system:anonymous" cannot get path %q`, r.URL.Path)
	}
	access := s.withObjects
	if r.Method == http.MethodGet {
		access = s.readObjects
	}
	var reply tap.Reply
	if err := access(cluster, func(c *controlPlane) { reply = serve(c) }); err != nil {
		return tap.Broken(err)
	}
	return reply
}

func (c *controlPlane) serveAdmin(r *http.Request) tap.Reply {
	if resources := c.discovery(r.URL.Path); resources != nil && r.Method == http.MethodGet {
		return tap.JSON(http.StatusOK, resources)
	}
	if pod := evictionPath.FindStringSubmatch(r.URL.Path); pod != nil && r.Method == http.MethodPost {
		return c.evict(r, Ref{"pods", pod[1], pod[2]})
	}
	request, refusal, ok := c.readRequest(r)
	if !ok {
		return refusal
	}
	return request.handle(c)
}

// kubernetesMinor returns the Kubernetes version in a release: 4.20 has 1.33, and 5.0 follows 4.22.
func kubernetesMinor(release string) int {
	var major, minor int
	if _, _ = fmt.Sscanf(release, "%d.%d", &major, &minor); major == 1 {
		return minor
	}
	return 13 + minor + 23*(major-4)
}

func refuse(code int, reason, format string, args ...any) tap.Reply {
	return tap.JSON(code, Object{
		"kind": "Status", "apiVersion": "v1", "metadata": Object{}, "status": "Failure",
		"message": fmt.Sprintf(format, args...), "reason": reason, "code": code,
	})
}
