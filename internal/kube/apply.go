package kube

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	fieldManager = "snowiz"
	// appliedAnnotation holds a digest of the manifest that was last applied. It
	// shows that a field has left the manifest, which no comparison of values can.
	appliedAnnotation = "snowiz/applied"
)

// ErrUnknownKind means that the cluster does not serve an object's kind. A kind
// is served a moment after its CustomResourceDefinition is applied.
var ErrUnknownKind = errors.New("the cluster does not know this kind")

// locate asks the cluster where objects of a kind live. A namespaced object
// that names no namespace goes to "default".
func (c *Client) locate(ctx context.Context, o Object) (r Resource, namespace string, err error) {
	version, err := schema.ParseGroupVersion(o.text("apiVersion"))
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
		if s.Kind != o.Kind() || strings.Contains(s.Name, "/") {
			continue
		}
		if namespace = o.Namespace(); !s.Namespaced {
			namespace = ""
		} else if namespace == "" {
			namespace = metav1.NamespaceDefault
		}
		return Resource{version.Group, version.Version, s.Name}, namespace, nil
	}
	return r, "", fmt.Errorf("%s (%s): %w", o, version, ErrUnknownKind)
}

// stamped returns the object as Apply sends it.
func (o Object) stamped() (Object, error) {
	o, err := o.stored()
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
	o, err := o.stamped()
	if err != nil {
		return err
	}
	return c.applyAs(ctx, fieldManager, o)
}

func (c *Client) applyAs(ctx context.Context, manager string, o Object) error {
	r, namespace, err := c.locate(ctx, o)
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

// PatchSeen is Patch for an object that was read and judged. If anyone has
// changed it since, nothing is written and the error is Transient.
func (c *Client) PatchSeen(ctx context.Context, r Resource, seen Meta, patch Object) error {
	patch.ensure("metadata")["resourceVersion"] = seen.ResourceVersion
	return c.Patch(ctx, r, seen.Namespace, seen.Name, patch)
}

// Delete removes an object that was read and judged, and what it owns. Absent is
// success. If another has taken its name since, that one stays and the error is Transient.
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

// Applied reports whether Apply wrote the object.
func (m Meta) Applied() bool { return m.Annotations[appliedAnnotation] != "" }
