package cluster

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Object is a Kubernetes object as decoded JSON.
type Object = map[string]any

// Objects is one cluster's store.
type Objects struct {
	Revision int               `json:"revision"`
	Items    map[string]Object `json:"items"`
	// LastReported holds the conditions that a node had before it went down, by its name.
	LastReported map[string][]any `json:"lastReported,omitempty"`
	// Began holds when each stage of a controller's work began, and zero for one that is over.
	Began     map[string]time.Time `json:"began,omitempty"`
	OAuth     OAuthServer          `json:"oauth,omitzero"`
	Serving   Serving              `json:"serving,omitzero"`
	ThinPool  int64                `json:"thinPool,omitempty"`  // the bytes of LVM Storage on the node that has least
	ThinPools map[string]int64     `json:"thinPools,omitempty"` // by node
	Upgrades  []Upgrade            `json:"upgrades,omitempty"`  // the oldest first
	Images    map[string]string    `json:"images,omitempty"`    // of each release, which take long to work out
}

// Ref names an object or, without a name, a collection.
type Ref struct{ Resource, Namespace, Name string } // Resource is "plural" or "plural.group"

func (r Ref) key() string { return r.Resource + "/" + r.Namespace + "/" + r.Name }

func refOf(resource string, object Object) Ref {
	return Ref{resource, Text(object, "metadata", "namespace"), Text(object, "metadata", "name")}
}

// Get returns an object, or nil. To change it, Put a changed Merge of it.
func (o *Objects) Get(r Ref) Object { return o.Items[r.key()] }

// List returns a resource's objects in a namespace or, without one, in all.
func (o *Objects) List(r Ref) []Object {
	list := []Object{}
	prefix := strings.TrimSuffix(r.Resource+"/"+r.Namespace, "/") + "/"
	var keys []string
	for key := range o.Items {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		list = append(list, o.Items[key])
	}
	return list
}

// Put stores an object with the metadata that a server keeps. As in
// Kubernetes, storing what is already there makes no new version.
func (o *Objects) Put(r Ref, object Object) Object {
	old, k := o.Get(r), o.kind(r.Resource)
	generation, _ := Field(old, "metadata", "generation").(float64)
	meta := Object{
		"name": r.Name, "namespace": nil, "resourceVersion": Field(old, "metadata", "resourceVersion"), "generation": generation,
		"uid":               cmp.Or(Text(old, "metadata", "uid"), uuid.NewString()),
		"creationTimestamp": cmp.Or(Text(old, "metadata", "creationTimestamp"), time.Now().UTC().Format(time.RFC3339)),
	}
	if r.Namespace != "" {
		meta["namespace"] = r.Namespace
	}
	object = Merge(object, Object{"apiVersion": o.apiVersion(r.Resource), "kind": k.name, "metadata": meta})
	if reflect.DeepEqual(object, old) {
		return old
	}
	if old == nil || !reflect.DeepEqual(object["spec"], old["spec"]) {
		generation++
	}
	if o.Revision++; o.Items == nil {
		o.Items = map[string]Object{}
	}
	o.Items[r.key()] = Merge(object, Object{"metadata": Object{"resourceVersion": strconv.Itoa(o.Revision), "generation": generation}})
	return o.Items[r.key()]
}

// Patch merges into an object, which it creates if need be.
func (o *Objects) Patch(r Ref, patch Object) Object { return o.Put(r, Merge(o.Get(r), patch)) }

// Ensure creates an object unless it exists.
func (o *Objects) Ensure(r Ref, object Object) {
	if o.Get(r) == nil {
		o.Put(r, object)
	}
}

// Delete removes an object, and with a namespace all that is in it or that it owns.
func (o *Objects) Delete(r Ref) {
	maps.DeleteFunc(o.Items, func(key string, object Object) bool {
		return key == r.key() || r.Resource == namespaces && (Text(object, "metadata", "namespace") == r.Name ||
			slices.ContainsFunc(objectsAt(object, "metadata", "ownerReferences"), func(owner Object) bool { return owner["kind"] == "Namespace" && owner["name"] == r.Name }))
	})
}

// Merge returns base with a JSON merge patch applied, and changes neither.
// Lists must be []any and numbers float64, as JSON decodes them.
func Merge(base, patch Object) Object {
	merged := Object{}
	maps.Copy(merged, base)
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(merged, key)
		case Object:
			inner, _ := merged[key].(Object)
			merged[key] = Merge(inner, value)
		default:
			merged[key] = value
		}
	}
	return merged
}

// Field returns a nested value, or nil.
func Field(object Object, path ...string) any {
	var value any = object
	for _, key := range path {
		inner, _ := value.(Object)
		value = inner[key]
	}
	return value
}

// Text returns a nested string, or "".
func Text(object Object, path ...string) string {
	text, _ := Field(object, path...).(string)
	return text
}

// Condition returns an entry of status.conditions.
func Condition(kind string, holds bool, reason, message string) Object {
	status := "False"
	if holds {
		status = "True"
	}
	return Object{"type": kind, "status": status, "reason": reason, "message": message}
}
