package kubeadm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// mapping is a YAML mapping. kubeadm's types change with each release, so the
// kubeadm on the node validates what they hold.
type mapping = map[string]any

// mergeDocuments merges each of the user's documents into the generated one of its kind.
func mergeDocuments(documents []mapping, user []byte) ([]mapping, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(user))
	for n := 1; ; n++ {
		var theirs mapping
		switch err := decoder.Decode(&theirs); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("document %d: %w", n, err)
		case len(theirs) == 0:
			continue
		}
		kind, _ := theirs["kind"].(string)
		i := slices.IndexFunc(documents, func(d mapping) bool { return d["kind"] == kind })
		if i < 0 {
			return nil, fmt.Errorf("document %d has the kind %q; use %s, %s, KubeletConfiguration or KubeProxyConfiguration", n, kind, kindInit, kindCluster)
		}
		if version := theirs["apiVersion"]; version != nil && version != documents[i]["apiVersion"] {
			return nil, fmt.Errorf("%s has apiVersion %v, not %s; `kubeadm config migrate` converts it", kind, version, documents[i]["apiVersion"])
		}
		if err := refuseReserved(kind, documents[i], theirs); err != nil {
			return nil, err
		}
		merge(documents[i], theirs)
	}
}

// refuseReserved guards the fields that other steps rely on.
func refuseReserved(kind string, ours, theirs mapping) error {
	for _, field := range []struct{ kind, path, instead string }{
		{kindInit, "nodeRegistration.name", "set node.hostname"},
		{kindInit, "nodeRegistration.criSocket", "snowiz uses containerd"},
		{kindInit, "localAPIEndpoint.advertiseAddress", "set node.address"},
		{kindInit, "patches.directory", "set kubernetes.patches"},
		{kindInit, "skipPhases", "set dns.disabled or proxy.disabled in the ClusterConfiguration"},
		{kindCluster, "kubernetesVersion", "set cluster.version"},
		{kindCluster, "networking.podSubnet", "set network.pods"},
		{kindCluster, "networking.serviceSubnet", "set network.services"},
		{kindCluster, "networking.dnsDomain", "set kubernetes.dnsDomain"},
		{kindCluster, "certificatesDir", "snowiz keeps them in " + pkiDir},
		{kindCluster, "etcd.external", "snowiz runs etcd on the node"},
	} {
		value := lookUp(theirs, field.path)
		isDefault := field.path == "certificatesDir" && value == strings.TrimSuffix(pkiDir, "/")
		if field.kind == kind && value != nil && !isDefault && !reflect.DeepEqual(value, lookUp(ours, field.path)) {
			return fmt.Errorf("%s cannot set %s: %s", kind, field.path, field.instead)
		}
	}
	return nil
}

// lookUp returns the value at a dotted path, or nil.
func lookUp(value any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := value.(mapping)
		value = parent[key]
	}
	return value
}

// merge copies theirs into ours. Mappings merge by key. A list adds to the
// generated one, in which it replaces the entries of the same name.
func merge(ours, theirs mapping) {
	for key, value := range theirs {
		switch value := value.(type) {
		case nil: // an empty key changes nothing
		case mapping:
			if child, ok := ours[key].(mapping); ok {
				merge(child, value)
			} else {
				ours[key] = value
			}
		case []any:
			kept, _ := ours[key].([]any)
			kept = slices.DeleteFunc(kept, func(entry any) bool {
				name, named := lookUp(entry, "name").(string)
				return named && slices.ContainsFunc(value, func(other any) bool { return lookUp(other, "name") == name })
			})
			ours[key] = append(kept, value...)
		default:
			ours[key] = value
		}
	}
}
