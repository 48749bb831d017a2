// Package kube is the client for a cluster's API server, built on client-go.
package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"snowiz/internal/wire"
)

// Client talks to one cluster. Each call is one try under the network's time
// limit; failures that may pass are marked Transient.
type Client struct {
	net     wire.Network
	config  *rest.Config
	rest    rest.Interface
	dynamic dynamic.Interface
	expiry  atomic.Pointer[time.Time]
	// internal is the way in when the certificate of the API's public name is refused. It may be nil.
	internal *internalName

	replies  wire.Replies
	contact  *Contact
	patience time.Duration // how long the API may be unavailable; see RideOut
}

// ServerExpiry returns when the certificate that the API last served expires. It
// is zero before the first answer.
func (c *Client) ServerExpiry() time.Time {
	if t := c.expiry.Load(); t != nil {
		return *t
	}
	return time.Time{}
}

// expiryRecorder saves the expiry of the certificate that each reply came with.
type expiryRecorder struct {
	next   http.RoundTripper
	client *Client
}

func (n expiryRecorder) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := n.next.RoundTrip(r)
	if err == nil && reply.TLS != nil {
		n.client.expiry.Store(&reply.TLS.PeerCertificates[0].NotAfter)
	}
	return reply, err
}

// Resource names a collection of the API.
type Resource struct{ Group, Version, Plural string }

// Core returns a resource of the core group, such as "secrets".
func Core(plural string) Resource { return Resource{Version: "v1", Plural: plural} }

// Connect makes a client from a kubeconfig. It sends nothing yet. It uses the
// administrator's certificate, and the current context only if there is none.
func Connect(net wire.Network, kubeconfig []byte) (*Client, error) {
	return ConnectWithInternalName(net, kubeconfig, "")
}

// ConnectWithInternalName is Connect for an API that has a second TLS name, with a certificate of its
// own. That name is used once the first one's certificate is refused, as after it has expired.
func ConnectWithInternalName(net wire.Network, kubeconfig []byte, name string) (*Client, error) {
	if admin, err := AdminConfig(kubeconfig); err == nil {
		kubeconfig = admin
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	config = dynamic.ConfigFor(config)
	config.Dial = net.Dial
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	config.NextProtos = []string{"http/1.1"} // an HTTP/2 connection to a rebooted node hangs every request on it
	config.UserAgent, config.QPS, config.WarningHandler = "snowiz", -1, rest.NoWarnings{}
	c := &Client{net: net, config: config, contact: &Contact{}}
	config.Wrap(limitConnections)
	if name != "" {
		c.internal = newInternalName(config, name)
		config.Wrap(c.internal.wrap)
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return expiryRecorder{next, c} })
	raw, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	c.rest, c.dynamic = raw, dynamic.New(raw)
	return c, nil
}

func (c *Client) in(r Resource, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Plural}).Namespace(namespace)
}

// call makes one request and classifies its failure.
func (c *Client) call(ctx context.Context, action string, request func(context.Context) error) error {
	if err := c.classify(c.net.Once(ctx, request)); err != nil {
		return fmt.Errorf("%s: %w", action, err)
	}
	return nil
}

// fetch makes one request and decodes its result as T.
func fetch[T any](ctx context.Context, c *Client, action string, request func(context.Context) (json.Marshaler, error)) (T, error) {
	var result T
	var object json.Marshaler
	err := c.call(ctx, action, func(ctx context.Context) (err error) {
		object, err = request(ctx)
		return err
	})
	if err != nil {
		return result, err
	}
	data, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", action, err)
	}
	return result, nil
}

// Get reads one object into the fields that T has.
func Get[T any](ctx context.Context, c *Client, r Resource, namespace, name string) (T, error) {
	return fetch[T](ctx, c, "read "+r.Plural+"/"+name, func(ctx context.Context) (json.Marshaler, error) {
		return c.replies.To(path.Join(r.Group, r.Version, r.Plural, namespace, name), func() (json.RawMessage, error) {
			object, err := c.in(r, namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			return object.MarshalJSON()
		})
	})
}

// ShareReads makes the client read each object only once, until stop is called.
func (c *Client) ShareReads() (stop func()) { return c.replies.Keep() }

// Read is Get for a type that has no name.
func (c *Client) Read(ctx context.Context, r Resource, namespace, name string, into any) error {
	raw, err := Get[json.RawMessage](ctx, c, r, namespace, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into)
}

// Find is Get for an object that may not exist, in which case it returns nil.
func Find[T any](ctx context.Context, c *Client, r Resource, namespace, name string) (*T, error) {
	found, err := Get[*T](ctx, c, r, namespace, name)
	if IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// List reads the objects that match a label selector, which may be empty.
func List[T any](ctx context.Context, c *Client, r Resource, namespace, selector string) ([]T, error) {
	list, err := fetch[struct{ Items []T }](ctx, c, "list "+r.Plural, func(ctx context.Context) (json.Marshaler, error) {
		return c.in(r, namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	})
	return list.Items, err
}

// ListIfServed is List for a kind that the cluster may not have, and then has none of.
func ListIfServed[T any](ctx context.Context, c *Client, r Resource, namespace string) ([]T, error) {
	items, err := List[T](ctx, c, r, namespace, "")
	if IsNotFound(err) {
		return nil, nil
	}
	return items, err
}

// Raw reads a path such as /readyz.
func (c *Client) Raw(ctx context.Context, path string) (body []byte, err error) {
	err = c.call(ctx, "read "+path, func(ctx context.Context) error {
		result := c.rest.Get().AbsPath(path).MaxRetries(0).Do(ctx)
		body, _ = result.Raw()
		return result.Error()
	})
	return body, err
}

// limitConnections makes further requests wait for a connection, which costs less than a handshake for each.
func limitConnections(base http.RoundTripper) http.RoundTripper {
	if transport, ok := base.(*http.Transport); ok {
		transport.MaxConnsPerHost = 8
	}
	return base
}
