package cluster

import (
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

const (
	marketplace      = "openshift-marketplace"
	catalogSources   = "catalogsources.operators.coreos.com"
	packageManifests = "packagemanifests.packages.operators.coreos.com"
)

// bundle is an operator as a catalog offers it.
type bundle struct {
	name, version string
	channels      []string // the last is the default
	modes         string   // the install modes that it supports
	namespace     string   // the one that it suggests
	kinds         []string // "Kind plural.group version"
}

func (b bundle) csv() string { return b.name + ".v" + b.version }

// bundles returns what a catalog's image holds.
func (c *controlPlane) bundles(catalog Object) []bundle {
	minor := minorOf(c.image().Release)
	lvm := bundle{"lvms-operator", minor + ".1", []string{"stable-" + minor}, "OwnNamespace SingleNamespace", "openshift-lvm-storage",
		[]string{"LVMCluster " + lvmClusters + " v1alpha1"}}
	if kubernetesMinor(c.image().Release) < kubernetesMinor("4.20") {
		lvm.namespace = "openshift-storage"
	}
	gitOps := bundle{"openshift-gitops-operator", "1.18.1", []string{"gitops-1.17", "gitops-1.18", "latest"}, "AllNamespaces", "openshift-gitops-operator",
		[]string{"ArgoCD " + argoCDs + " v1beta1", "Application applications.argoproj.io v1alpha1"}}
	virtualization := bundle{"kubevirt-hyperconverged", minor + ".3", []string{"candidate", "stable"}, "OwnNamespace SingleNamespace", "openshift-cnv",
		[]string{"HyperConverged " + hyperConvergeds + " v1beta1", "VirtualMachine virtualmachines.kubevirt.io v1"}}
	certificates := []string{"ClusterIssuer clusterissuers.cert-manager.io v1"}
	switch Text(catalog, "spec", "image") {
	case "registry.redhat.io/redhat/redhat-operator-index:v" + minor:
		return []bundle{lvm, gitOps, virtualization,
			{"openshift-cert-manager-operator", "1.18.0", []string{"stable-v1"}, "OwnNamespace SingleNamespace AllNamespaces", "cert-manager-operator", certificates},
			{"openshift-pipelines-operator-rh", "1.20.0", []string{"latest"}, "AllNamespaces", "", nil}}
	case "registry.redhat.io/redhat/certified-operator-index:v" + minor:
		return []bundle{{"cloudnative-pg", "1.27.0", []string{"stable-v1"}, "AllNamespaces", "", nil}}
	case "registry.redhat.io/redhat/community-operator-index:v" + minor:
		virtualization.name, virtualization.modes, virtualization.namespace = "community-kubevirt-hyperconverged", "AllNamespaces", "kubevirt-hyperconverged"
		return []bundle{virtualization,
			{"cloudnative-pg", "1.26.0", []string{"alpha"}, "AllNamespaces", "", nil},
			{"grafana-operator", "5.20.0", []string{"v5"}, "OwnNamespace SingleNamespace MultiNamespace AllNamespaces", "", []string{"Grafana grafanas.grafana.integreatly.org v1beta1"}},
			{"keycloak-operator", "26.4.0", []string{"fast"}, "OwnNamespace SingleNamespace", "", nil}}
	case "quay.io/okderators/catalog-index:" + minor:
		lvm.channels, gitOps.name, gitOps.channels = []string{"alpha"}, "gitops-operator", []string{"alpha"}
		return []bundle{lvm, gitOps}
	}
	return nil
}

// minorOf turns 4.20.33 into 4.20.
func minorOf(release string) string { return strings.Join(strings.SplitN(release, ".", 3)[:2], ".") }

// catalogs is the marketplace operator, with the catalogs' pods. OKD has only the community's catalog.
func catalogs(c *controlPlane) error {
	if !c.operatorAvailable("marketplace") {
		return nil
	}
	for _, name := range []string{"redhat", "certified", "community"} {
		if name == "community" || !strings.Contains(c.image().Release, "okd") {
			c.Ensure(Ref{catalogSources, marketplace, name + "-operators"}, Object{"spec": Object{
				"sourceType": "grpc", "image": "registry.redhat.io/redhat/" + name + "-operator-index:v" + minorOf(c.image().Release),
			}})
		}
	}
	c.once("global-operators", func() {
		c.Put(Ref{operatorGroups, "openshift-operators", "global-operators"}, Object{"spec": Object{}})
	})
	for _, catalog := range c.List(Ref{Resource: catalogSources}) {
		state := "READY"
		if c.bundles(catalog) == nil || c.server.Settings.Fault == world.CatalogDown {
			state = "TRANSIENT_FAILURE"
		} else if !c.after(catalog, "serving", 0.03) {
			state = "CONNECTING"
		}
		c.Patch(refOf(catalogSources, catalog), Object{"status": Object{"connectionState": Object{"lastObservedState": state}}})
	}
	return nil
}

// offer returns the bundles of a catalog that is ready.
func (c *controlPlane) offer(name string) []bundle {
	catalog := c.Get(Ref{catalogSources, marketplace, name})
	if Text(catalog, "status", "connectionState", "lastObservedState") != "READY" {
		return nil
	}
	return c.bundles(catalog)
}

// packages returns what the package server lists. They are not stored, and several may have one name.
func (c *controlPlane) packages() []Object {
	list := []Object{}
	// The order is not the one of preference, as a client that asks by name finds out.
	for _, catalog := range slices.Backward(c.List(Ref{Resource: catalogSources})) {
		source := Text(catalog, "metadata", "name")
		for _, b := range c.offer(source) {
			var modes, channels []any
			for mode := range strings.FieldsSeq("OwnNamespace SingleNamespace MultiNamespace AllNamespaces") {
				modes = append(modes, Object{"type": mode, "supported": strings.Contains(b.modes, mode)})
			}
			annotations := Object{}
			if b.namespace != "" {
				annotations["operatorframework.io/suggested-namespace"] = b.namespace
			}
			for _, name := range b.channels {
				channels = append(channels, Object{"name": name, "currentCSV": b.csv(), "currentCSVDesc": Object{"version": b.version, "installModes": modes, "annotations": annotations}})
			}
			list = append(list, Object{
				"apiVersion": "packages.operators.coreos.com/v1", "kind": "PackageManifest",
				"metadata": Object{"name": b.name, "namespace": marketplace, "labels": Object{"catalog": source}},
				"status":   Object{"packageName": b.name, "catalogSource": source, "catalogSourceNamespace": marketplace, "defaultChannel": b.channels[len(b.channels)-1], "channels": channels},
			})
		}
	}
	return list
}
