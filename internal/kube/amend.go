package kube

import (
	"bytes"
	"context"
	"errors"
)

// amendManager owns the fields that Amend sets, so that an Apply of the same
// object, from one of the user's manifests, does not drop them.
const amendManager = "snowiz-certificates"

// NewObject returns a manifest with the given top-level fields. The namespace may be empty.
func NewObject(apiVersion, kind, namespace, name string, fields Object) Object {
	o := Object{"apiVersion": apiVersion, "kind": kind}
	for key, value := range fields {
		o[key] = value
	}
	o.ensure("metadata")["name"] = name
	if namespace != "" {
		o.ensure("metadata")["namespace"] = namespace
	}
	return o
}

// Amend sets a few fields, server-side, in an object that may be someone else's.
// It leaves no mark, and creates the object if those fields are enough for one.
func (c *Client) Amend(ctx context.Context, fields Object) error {
	return c.applyAs(ctx, amendManager, fields)
}

// Amended reports whether the object exists and has these fields. It only reads.
func (c *Client) Amended(ctx context.Context, fields Object) (bool, error) {
	want, err := fields.stored()
	if err != nil {
		return false, err
	}
	live, err := c.live(ctx, want)
	return live != nil && holds(map[string]any(live), map[string]any(want)), err
}

// SetByOthers reports whether someone other than Amend has set a field of this name.
func (m Meta) SetByOthers(field string) bool {
	for _, entry := range m.ManagedFields {
		if entry.Manager != amendManager && bytes.Contains(entry.FieldsV1, []byte(`"f:`+field+`"`)) {
			return true
		}
	}
	return false
}

// live returns the cluster's object of the same kind and name, or nil.
func (c *Client) live(ctx context.Context, o Object) (Object, error) {
	r, namespace, err := c.locate(ctx, o)
	var live Object
	if err == nil {
		live, err = Get[Object](ctx, c, r, namespace, o.Name())
	}
	if IsNotFound(err) || errors.Is(err, ErrUnknownKind) {
		return nil, nil
	}
	return live, err
}

// Find is Get for an object that may not exist, in which case it returns nil.
func Find[T any](ctx context.Context, c *Client, r Resource, namespace, name string) (*T, error) {
	found, err := Get[*T](ctx, c, r, namespace, name)
	if IsNotFound(err) {
		return nil, nil
	}
	return found, err
}
