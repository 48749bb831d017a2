package kube

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"
	"k8s.io/client-go/tools/clientcmd"

	"snowiz/internal/atomicfile"
)

// ConfigFile is one of the user's kubeconfig files. It is edited as a YAML
// tree, since client-go would drop its comments and reorder it.
type ConfigFile struct {
	path     string
	original []byte
	document yaml.Node
	changed  bool
}

var sections = []string{"clusters", "users", "contexts"}

// OpenConfig reads a kubeconfig file, which need not exist.
func OpenConfig(path string) (*ConfigFile, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	f := &ConfigFile{path: path, original: data}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("apiVersion: v1\nkind: Config\n")
	}
	// The parsers' own errors may quote a credential.
	if _, err := clientcmd.Load(data); err != nil || yaml.Unmarshal(data, &f.document) != nil || len(f.document.Content) != 1 || f.root().Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s is not a kubeconfig that kubectl can read; it was left untouched", path)
	}
	return f, nil
}

func (f *ConfigFile) root() *yaml.Node { return f.document.Content[0] }

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

// field returns the value under a key, or an empty node that belongs to nothing.
func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func setField(mapping *yaml.Node, key string, value *yaml.Node) {
	if old := field(mapping, key); old.Kind != 0 {
		*old = *value
		return
	}
	mapping.Content = append(mapping.Content, scalar(key), value)
}

func named(name string) func(*yaml.Node) bool {
	return func(entry *yaml.Node) bool { return field(entry, "name").Value == name }
}

// Has reports whether a cluster, user or context has this name.
func (f *ConfigFile) Has(name string) bool {
	return slices.ContainsFunc(sections, func(s string) bool { return slices.ContainsFunc(field(f.root(), s).Content, named(name)) })
}

// FreeName returns base, numbered if need be, so that nothing has that name.
func (f *ConfigFile) FreeName(base string) string {
	name := base
	for n := 2; f.Has(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

// Put adds the cluster and user of a one-cluster kubeconfig, and a context for
// them, all under one name. It becomes current only if no other context is.
func (f *ConfigFile) Put(name string, kubeconfig []byte) error {
	var source yaml.Node
	if yaml.Unmarshal(kubeconfig, &source) != nil || len(source.Content) != 1 {
		return errors.New("the cluster's kubeconfig is damaged")
	}
	for _, section := range sections {
		entries := field(source.Content[0], section).Content
		if len(entries) == 0 {
			return fmt.Errorf("the cluster's kubeconfig has no %s", section)
		}
		entry := entries[0]
		setField(entry, "name", scalar(name))
		if section == "contexts" {
			setField(field(entry, "context"), "cluster", scalar(name))
			setField(field(entry, "context"), "user", scalar(name))
		}
		f.put(section, name, entry)
	}
	if f.changed && field(f.root(), "current-context").Value == "" {
		setField(f.root(), "current-context", scalar(name))
	}
	return nil
}

func (f *ConfigFile) put(section, name string, entry *yaml.Node) {
	if len(field(f.root(), section).Content) == 0 {
		setField(f.root(), section, &yaml.Node{Kind: yaml.SequenceNode})
	}
	list := field(f.root(), section)
	i := slices.IndexFunc(list.Content, named(name))
	switch {
	case i < 0:
		list.Content, f.changed = append(list.Content, entry), true
	case section != "contexts" && !sameValue(list.Content[i], entry): // the user may have chosen a namespace
		list.Content[i], f.changed = entry, true
	}
}

func sameValue(a, b *yaml.Node) bool {
	var x, y any
	return a.Decode(&x) == nil && b.Decode(&y) == nil && reflect.DeepEqual(x, y)
}

// Remove takes out what Put added.
func (f *ConfigFile) Remove(name string) {
	f.changed = f.changed || f.Has(name)
	for _, section := range sections {
		list := field(f.root(), section)
		list.Content = slices.DeleteFunc(list.Content, named(name))
	}
	if field(f.root(), "current-context").Value == name {
		setField(f.root(), "current-context", scalar(""))
	}
}

// Changed reports whether Save would write.
func (f *ConfigFile) Changed() bool { return f.changed }

// Save writes the file if it changed, after copying the old one beside it. It
// returns the copy's path.
func (f *ConfigFile) Save() (backup string, err error) {
	if !f.changed {
		return "", nil
	}
	unindentedLists := len(f.original) == 0 || bytes.Contains(f.original, []byte("\n- "))
	data, err := yaml.Dump(&f.document, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(unindentedLists))
	if err != nil {
		return "", err
	}
	if len(f.original) > 0 {
		backup = f.path + ".snowiz-" + time.Now().UTC().Format("20060102-150405.000") + ".bak"
		if err := atomicfile.Write(backup, f.original, 0o600); err != nil {
			return "", err
		}
	}
	return backup, atomicfile.WriteTree(filepath.Dir(f.path), map[string][]byte{filepath.Base(f.path): data})
}

// TrustAlso returns a kubeconfig whose clusters also trust a CA.
func TrustAlso(kubeconfig, ca []byte) ([]byte, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.New("the kubeconfig is damaged")
	}
	for _, cluster := range config.Clusters {
		// An entry that `oc login` added may have no CA, and must then not get one.
		if len(cluster.CertificateAuthorityData) > 0 && !bytes.Contains(cluster.CertificateAuthorityData, ca) {
			cluster.CertificateAuthorityData = slices.Concat(bytes.TrimSpace(cluster.CertificateAuthorityData), []byte("\n"), ca)
		}
	}
	return clientcmd.Write(*config)
}
