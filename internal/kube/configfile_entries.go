package kube

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// entry returns the body of the cluster, user or context of that name, or an empty node.
func (f *ConfigFile) entry(kind, name string) *yaml.Node {
	list := field(f.root(), kind+"s").Content
	if i := slices.IndexFunc(list, named(name)); i >= 0 {
		return field(list[i], kind)
	}
	return &yaml.Node{}
}

// Digest identifies the content of the three entries of one name. The file's
// layout does not count, nor does the context's namespace, which Put keeps.
func (f *ConfigFile) Digest(name string) string {
	context := f.entry("context", name)
	var values []any
	for _, node := range []*yaml.Node{f.entry("cluster", name), f.entry("user", name), field(context, "cluster"), field(context, "user")} {
		var value any
		_ = node.Decode(&value) // what is missing counts as null
		values = append(values, value)
	}
	data, _ := json.Marshal(values) // client-go has read the file as JSON
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// IsPlain reports whether the entries of one name hold just what Put writes for a
// server: its address and CA, a client certificate, and a context that joins them.
func (f *ConfigFile) IsPlain(name, server string) bool {
	only := func(mapping *yaml.Node, keys ...string) bool {
		return len(mapping.Content) == 2*len(keys) && !slices.ContainsFunc(keys, func(key string) bool { return field(mapping, key).Value == "" })
	}
	cluster, context := f.entry("cluster", name), f.entry("context", name)
	return only(cluster, "server", "certificate-authority-data") && field(cluster, "server").Value == server &&
		only(f.entry("user", name), "client-certificate-data", "client-key-data") &&
		field(context, "cluster").Value == name && field(context, "user").Value == name
}

// Relink points the context of one name back at the cluster and the user of that name.
func (f *ConfigFile) Relink(name string) {
	context := f.entry("context", name)
	for _, key := range []string{"cluster", "user"} {
		if field(context, key).Value != name {
			setField(context, key, scalar(name))
			f.changed = true
		}
	}
}
