package kube

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// Object is a manifest of any kind, as JSON decodes it.
type Object map[string]any

// ParseObjects reads the documents of a YAML or JSON file, as kubectl does.
// Empty documents are dropped, and a List gives its items.
func ParseObjects(manifest []byte) ([]Object, error) {
	var objects []Object
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifest), 4096)
	for n := 1; ; n++ {
		var document Object
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("document %d: %w", n, err)
		}
		for _, o := range document.items() {
			if o.APIVersion() == "" || o.Kind() == "" || o.Name() == "" {
				return nil, fmt.Errorf("document %d: an object needs apiVersion, kind and metadata.name", n)
			}
			objects = append(objects, o)
		}
	}
}

func (o Object) items() []Object {
	list, isList := o["items"].([]any)
	switch {
	case len(o) == 0:
		return nil
	case !isList || !strings.HasSuffix(o.Kind(), "List"):
		return []Object{o}
	}
	items := make([]Object, len(list))
	for i, item := range list {
		items[i], _ = item.(map[string]any)
	}
	return items
}

// NewObject returns an object that has only its identity. The namespace may be empty.
func NewObject(apiVersion, kind, namespace, name string) Object {
	metadata := map[string]any{"name": name}
	if namespace != "" {
		metadata["namespace"] = namespace
	}
	return Object{"apiVersion": apiVersion, "kind": kind, "metadata": metadata}
}

// APIVersion returns the object's group and version.
func (o Object) APIVersion() string { return o.text("apiVersion") }

// Kind returns the object's kind.
func (o Object) Kind() string { return o.text("kind") }

// Name returns metadata.name.
func (o Object) Name() string { return o.child("metadata").text("name") }

// Namespace returns metadata.namespace, which may be empty.
func (o Object) Namespace() string { return o.child("metadata").text("namespace") }

// String names the object and shows none of its content, which may be secret.
func (o Object) String() string {
	if o.Namespace() == "" {
		return o.Kind() + " " + o.Name()
	}
	return o.Kind() + " " + o.Namespace() + "/" + o.Name()
}

func (o Object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func (o Object) child(key string) Object {
	if child, ok := o[key].(Object); ok {
		return child
	}
	child, _ := o[key].(map[string]any)
	return child
}

func (o Object) ensure(key string) Object {
	if o.child(key) == nil {
		o[key] = map[string]any{}
	}
	return o.child(key)
}

// normalized returns a copy in the form in which the API server returns it.
func (o Object) normalized() (Object, error) {
	var plain Object
	data, err := json.Marshal(o)
	if err == nil {
		err = json.Unmarshal(data, &plain)
	}
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", o, err)
	}
	// A manifest that was exported from a cluster carries these, and an apply may not.
	delete(plain, "status")
	for _, key := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"} {
		delete(plain.child("metadata"), key)
	}
	if plain.APIVersion() == "v1" && plain.Kind() == "Secret" {
		texts := plain.child("stringData")
		for key, value := range texts {
			if text, ok := value.(string); ok {
				plain.ensure("data")[key] = base64.StdEncoding.EncodeToString([]byte(text))
				delete(texts, key)
			}
		}
	}
	return plain, nil
}
