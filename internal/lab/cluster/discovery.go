package cluster

import (
	"maps"
	"slices"
	"strings"
)

// discovery returns the list of resources that a path such as /apis/apps/v1 asks for, or nil.
func (o *Objects) discovery(path string) Object {
	version, _ := strings.CutPrefix(path, "/apis/")
	if path == "/api/v1" {
		version = "v1"
	}
	if strings.Count(version, "/") > 1 || path == "/apis/v1" {
		return nil
	}
	all := slices.Sorted(maps.Keys(builtInKinds))
	for _, definition := range o.List(Ref{Resource: crds}) {
		all = append(all, Text(definition, "metadata", "name"))
	}
	var resources []any
	for _, resource := range all {
		if plural, _, _ := strings.Cut(resource, "."); o.apiVersion(resource) == version {
			k := o.kind(resource)
			resources = append(resources, Object{"name": plural, "kind": k.name, "namespaced": k.namespaced})
		}
	}
	if resources == nil {
		return nil
	}
	return Object{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version, "resources": resources}
}
