package kube

import (
	"bytes"
	"context"
)

// partialManager is the field manager of ApplyFields. It differs from Apply's, so
// that applying a user's manifest of the same object does not drop those fields.
const partialManager = "snowiz-certificates"

// ApplyFields sets a few fields, server-side, in an object that may be someone else's.
// It adds no annotation, and creates the object if those fields are enough for one.
func (c *Client) ApplyFields(ctx context.Context, fields Object) error {
	return c.applyAs(ctx, partialManager, fields)
}

// HasFields reports whether the object exists and has these fields. It only reads.
func (c *Client) HasFields(ctx context.Context, fields Object) (bool, error) {
	want, err := fields.normalized()
	if err != nil {
		return false, err
	}
	live, _, err := Lookup[Object](ctx, c, want)
	return live != nil && contains(map[string]any(*live), map[string]any(want)), err
}

// SetByOthers reports whether anything but ApplyFields has set a field of this name.
func (m Meta) SetByOthers(field string) bool {
	for _, entry := range m.ManagedFields {
		if entry.Manager != partialManager && bytes.Contains(entry.FieldsV1, []byte(`"f:`+field+`"`)) {
			return true
		}
	}
	return false
}
