package kube

import (
	"crypto/tls"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// internalName reaches the API under a second TLS name. OpenShift chooses its certificate
// by that name, and api-int keeps the cluster's own when api has been given another.
// Both are verified against the kubeconfig's CAs.
type internalName struct {
	name      string
	transport func() (http.RoundTripper, error)
	used      atomic.Bool
}

func newInternalName(config *rest.Config, name string) *internalName {
	config = rest.CopyConfig(config)
	config.ServerName = name
	return &internalName{name: name, transport: sync.OnceValues(func() (http.RoundTripper, error) { return rest.TransportFor(config) })}
}

// UsesInternalName reports whether the certificate of the API's public name was refused.
func (c *Client) UsesInternalName() bool { return c.internal != nil && c.internal.used.Load() }

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// wrap sends a request again after a refused handshake. That is safe for a write too: nothing of it was sent.
func (n *internalName) wrap(public http.RoundTripper) http.RoundTripper {
	return roundTripFunc(func(r *http.Request) (*http.Response, error) {
		if n.used.Load() {
			return n.send(r)
		}
		reply, refusal := public.RoundTrip(r)
		if !isUntrusted(refusal) {
			return reply, refusal
		}
		again := r.Clone(r.Context())
		if r.GetBody != nil {
			again.Body, _ = r.GetBody() // client-go's bodies are in memory
		}
		reply, err := n.send(again)
		if isUntrusted(err) {
			return nil, refusal // it is another cluster, which the public name says best
		}
		n.used.Store(err == nil)
		return reply, err
	})
}

func (n *internalName) send(r *http.Request) (*http.Response, error) {
	transport, err := n.transport()
	if err != nil {
		return nil, err
	}
	return transport.RoundTrip(r)
}

func isUntrusted(err error) bool {
	_, ok := errors.AsType[*tls.CertificateVerificationError](err)
	return ok
}
