package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	fieldManager = "snowiz"
	// appliedAnnotation holds a digest of the manifest that was last applied. It
	// shows that a field has left the manifest, which no comparison of values can.
	appliedAnnotation = "snowiz/applied"
)

// withDigest returns the object as Apply sends it, with the digest annotation.
func (o Object) withDigest() (Object, error) {
	o, err := o.normalized()
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(o)
	o.ensure("metadata").ensure("annotations")[appliedAnnotation] = fmt.Sprintf("%x", sha256.Sum256(data))
	return o, err
}

// Apply creates or changes an object, server-side. It takes over the fields that
// the object sets, and drops those that an earlier Apply set and this one does not.
func (c *Client) Apply(ctx context.Context, o Object) error {
	o, err := o.withDigest()
	if err != nil {
		return err
	}
	return c.applyAs(ctx, fieldManager, o)
}

func (c *Client) applyAs(ctx context.Context, manager string, o Object) error {
	r, namespace, err := c.resourceOf(ctx, o)
	if err != nil {
		return err
	}
	data, err := json.Marshal(o)
	if err != nil {
		return fmt.Errorf("encode %s: %w", o, err)
	}
	return c.call(ctx, "apply "+o.String(), func(ctx context.Context) error {
		_, err := c.in(r, namespace).Patch(ctx, o.Name(), types.ApplyPatchType, data, metav1.PatchOptions{FieldManager: manager, Force: new(true)})
		return err
	})
}

// Patch changes an existing object with a JSON merge patch, in which nil removes a field.
// A field that the cluster does not know is an error, and not silently dropped.
func (c *Client) Patch(ctx context.Context, r Resource, namespace, name string, patch Object) error {
	return c.call(ctx, "change "+r.Plural+"/"+name, func(ctx context.Context) error {
		data, err := json.Marshal(patch)
		if err == nil {
			_, err = c.in(r, namespace).Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
		}
		return err
	})
}

// PatchIfUnchanged is Patch for the version of an object that the caller has read. If
// anyone has changed it since, nothing is written and the error is Transient.
func (c *Client) PatchIfUnchanged(ctx context.Context, r Resource, seen Meta, patch Object) error {
	patch.ensure("metadata")["resourceVersion"] = seen.ResourceVersion
	return c.Patch(ctx, r, seen.Namespace, seen.Name, patch)
}

// Delete removes an object that the caller has read, with its dependents. It succeeds if the object
// is already gone. If another has taken its name since, that one stays and the error is Transient.
func (c *Client) Delete(ctx context.Context, r Resource, seen Meta) error {
	err := c.call(ctx, "delete "+r.Plural+"/"+seen.Name, func(ctx context.Context) error {
		return c.in(r, seen.Namespace).Delete(ctx, seen.Name, metav1.DeleteOptions{
			PropagationPolicy: new(metav1.DeletePropagationBackground), Preconditions: metav1.NewUIDPreconditions(seen.UID),
		})
	})
	if IsNotFound(err) {
		return nil
	}
	return err
}

// AppliedDigest returns the digest of the manifest that Apply last wrote to the object, or "" if it never did.
func (m Meta) AppliedDigest() string { return m.Annotations[appliedAnnotation] }
