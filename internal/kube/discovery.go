package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrUnknownKind means that the cluster does not serve an object's kind. A kind
// is served a moment after its CustomResourceDefinition is applied.
var ErrUnknownKind = errors.New("the cluster does not know this kind")

// resourceOf asks the discovery API which resource serves an object's kind. A namespaced
// object that names no namespace goes to "default".
func (c *Client) resourceOf(ctx context.Context, o Object) (r Resource, namespace string, err error) {
	version, err := schema.ParseGroupVersion(o.APIVersion())
	if err != nil {
		return r, "", fmt.Errorf("%s: %w", o, err)
	}
	root := "/apis"
	if version.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	body, err := c.Raw(ctx, path.Join(root, version.String()))
	if err == nil {
		err = json.Unmarshal(body, &served)
	}
	if err != nil && !IsNotFound(err) {
		return r, "", fmt.Errorf("%s: %w", o, err)
	}
	for _, s := range served.APIResources {
		if !strings.Contains(s.Name, "/") {
			c.contact.kinds.Store(kindName{o.APIVersion(), s.Kind}, servedKind{Resource{version.Group, version.Version, s.Name}, s.Namespaced})
		}
	}
	if !slices.ContainsFunc(served.APIResources, func(s metav1.APIResource) bool { return s.Kind == o.Kind() }) {
		c.contact.kinds.Delete(kindName{o.APIVersion(), o.Kind()})
	}
	return c.knownResourceOf(o)
}

type kindName struct{ apiVersion, kind string }

type servedKind struct {
	Resource
	namespaced bool
}

// knownResourceOf is resourceOf by what the cluster has said earlier in this run.
func (c *Client) knownResourceOf(o Object) (r Resource, namespace string, err error) {
	found, _ := c.contact.kinds.Load(kindName{o.APIVersion(), o.Kind()})
	switch kind, known := found.(servedKind); {
	case !known:
		return r, "", fmt.Errorf("%s (%s): %w", o, o.APIVersion(), ErrUnknownKind)
	case kind.namespaced:
		return kind.Resource, cmp.Or(o.Namespace(), metav1.NamespaceDefault), nil
	default:
		return kind.Resource, "", nil
	}
}

// Lookup reads the cluster's object of the same kind and name as o, and returns the
// resource that it is in. The object is nil if it, or its kind, does not exist.
func Lookup[T any](ctx context.Context, c *Client, o Object) (*T, Resource, error) {
	r, namespace, err := c.knownResourceOf(o) // a kind that has gone since has no objects either
	if err != nil {
		r, namespace, err = c.resourceOf(ctx, o)
	}
	if errors.Is(err, ErrUnknownKind) {
		return nil, r, nil
	}
	if err != nil {
		return nil, r, err
	}
	live, err := Find[T](ctx, c, r, namespace, o.Name())
	return live, r, err
}
