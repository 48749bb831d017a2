// Package cluster simulates an installed node's Kubernetes API: a small object
// store, and controllers that keep it in step with the node.
package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"path/filepath"

	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/node"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// Server is port 6443 of whichever node has an address.
type Server struct {
	Store    *world.Store
	Settings world.Settings
	Key      certs.Pair // the key that all nodes share
	Address  netip.Addr
}

// Cluster is what a controller works on.
type Cluster struct {
	*Objects
	node.Status
	server *Server
}

// controllers run before each request, in order. Each brings some objects up to date.
func (c *Cluster) controllers() []func(*Cluster) error {
	if c.Kubeadm {
		return []func(*Cluster) error{restartPods, rollOut, allocate}
	}
	return []func(*Cluster) error{bootstrap, kubelet, versions, imageRegistry}
}

// File returns the objects of the cluster that an image installs. They are kept
// out of the world, since they include Secrets.
func File(dir string, image *world.Image) *world.File[Objects] {
	return world.NewFile[Objects](filepath.Join(dir, "cluster-"+image.ID+".json"))
}

// status returns the node's status, if its API is up.
func (s *Server) status() (node.Status, error) {
	w, err := s.Store.Read()
	if err != nil {
		return node.Status{}, err
	}
	status, _ := node.At(w, s.Settings.Fault, s.Address)
	if !status.API {
		return status, errors.New("the API is down")
	}
	return status, nil
}

// TLS presents the certificate of the image that the node runs at the time.
func (s *Server) TLS() *tls.Config {
	return &tls.Config{
		ClientAuth: tls.RequestClientCert,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			status, err := s.status()
			if err != nil {
				return nil, err
			}
			certificate, err := certs.Pair{Cert: status.Guest.Image.ServingCert, Key: s.Key.Key}.TLS()
			return &certificate, err
		},
	}
}

// Writes implements tap.Service.
func (s *Server) Writes(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")
}

// Serve implements tap.Service.
func (s *Server) Serve(r *http.Request) tap.Reply {
	status, err := s.status()
	if err != nil {
		return tap.Drop() // a connection from before the node went down
	}
	image := status.Guest.Image
	switch r.URL.Path {
	case "/readyz", "/livez", "/healthz":
		return tap.Text(http.StatusOK, "text/plain", "ok")
	case "/version":
		version := kubernetesMinor(image.Release)
		return tap.JSON(http.StatusOK, Object{"major": "1", "minor": fmt.Sprint(version), "gitVersion": fmt.Sprintf("v1.%d.5", version), "platform": "linux/amd64"})
	}
	if len(r.TLS.PeerCertificates) == 0 {
		return refuse(http.StatusForbidden, "Forbidden", `forbidden: User "system:anonymous" cannot get path %q`, r.URL.Path)
	}
	options := x509.VerifyOptions{Roots: certs.Pool(image.ClientCA), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	if _, err := r.TLS.PeerCertificates[0].Verify(options); err != nil {
		return refuse(http.StatusUnauthorized, "Unauthorized", "Unauthorized")
	}
	if resources := discovery(r.URL.Path); resources != nil && r.Method == http.MethodGet {
		return tap.JSON(http.StatusOK, resources)
	}
	request, refusal, ok := readRequest(r)
	if !ok {
		return refusal
	}
	var reply tap.Reply
	if err := s.update(status, func(c *Cluster) { reply = request.handle(c.Objects) }); err != nil {
		return tap.Broken(err)
	}
	return reply
}

// update runs the controllers and then use, under the store's lock.
func (s *Server) update(status node.Status, use func(*Cluster)) error {
	return File(s.Settings.Dir, status.Guest.Image).Update(func(objects *Objects) error {
		c := &Cluster{Objects: objects, Status: status, server: s}
		for _, control := range c.controllers() {
			if err := control(c); err != nil {
				return err
			}
		}
		use(c)
		return nil
	})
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

// Agent is the agent's API on port 8090. It answers only to the installer's token.
type Agent struct{}

// Writes implements tap.Service.
func (Agent) Writes(*http.Request) bool { return false }

// Serve implements tap.Service.
func (Agent) Serve(*http.Request) tap.Reply {
	return tap.JSON(http.StatusUnauthorized, Object{"code": http.StatusUnauthorized, "message": "unauthenticated for invalid credentials"})
}
