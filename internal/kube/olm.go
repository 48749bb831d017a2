package kube

import (
	"context"
	"encoding/json"
	"slices"
)

// Marketplace is the namespace of the catalogs that every namespace may install from.
const Marketplace = "openshift-marketplace"

// OLM returns a resource of the Operator Lifecycle Manager, such as "subscriptions".
func OLM(plural string) Resource {
	if plural == "operatorgroups" {
		return Resource{"operators.coreos.com", "v1", plural}
	}
	return Resource{"operators.coreos.com", "v1alpha1", plural}
}

// CatalogSource is a catalog of operators.
type CatalogSource struct {
	Metadata Meta
	Status   struct {
		ConnectionState struct{ LastObservedState string }
	}
}

// Subscription asks for one operator, and reports how far its install is.
type Subscription struct {
	Metadata Meta
	Spec     struct{ Name, Channel, Source string }
	Status   struct {
		InstalledCSV, CurrentCSV string
		InstallPlanRef           struct{ Name string }
		Conditions               Conditions
	}
}

// InstallPlan is the list of objects that one install or upgrade of an operator makes.
type InstallPlan struct {
	Status struct {
		Phase, Message string
		Conditions     Conditions
	}
}

// ClusterServiceVersion is one installed version of an operator.
type ClusterServiceVersion struct {
	Metadata Meta
	Spec     struct{ Version string }
	Status   struct{ Phase, Reason, Message string }
}

// OperatorGroup says which namespaces the operators in its own namespace watch.
type OperatorGroup struct {
	Metadata Meta
	Spec     struct {
		TargetNamespaces []string
		Selector         Object
	}
}

// The install modes of an operator.
const (
	OwnNamespace    = "OwnNamespace"
	SingleNamespace = "SingleNamespace"
	MultiNamespace  = "MultiNamespace"
	AllNamespaces   = "AllNamespaces"
)

// InstallMode returns the mode that an operator must support to run under the group.
func (g OperatorGroup) InstallMode() string {
	switch targets := g.Spec.TargetNamespaces; {
	case len(targets) == 0 && len(g.Spec.Selector) == 0:
		return AllNamespaces
	case len(targets) != 1:
		return MultiNamespace
	case targets[0] == g.Metadata.Namespace:
		return OwnNamespace
	}
	return SingleNamespace
}

// Package is what one catalog offers under a name.
type Package struct {
	Metadata struct{ Name string }
	Status   struct {
		CatalogSource, DefaultChannel string
		Channels                      []Channel
	}
}

// Channel is a line of a package's versions, described by the newest.
type Channel struct {
	Name           string
	CurrentCSVDesc struct {
		InstallModes []installMode
		Annotations  struct {
			SuggestedNamespace string `json:"operatorframework.io/suggested-namespace"`
		}
	}
}

type installMode struct {
	Type      string
	Supported bool
}

// Supports reports whether the channel's newest version runs in an install mode.
func (c Channel) Supports(mode string) bool {
	return slices.Contains(c.CurrentCSVDesc.InstallModes, installMode{mode, true})
}

// Packages lists a catalog. Asking for one package by name would give that of any catalog.
// The list has many megabytes of descriptions, so it is decoded straight into the few fields that are used.
func (c *Client) Packages(ctx context.Context, catalog string) ([]Package, error) {
	var list struct{ Items []Package }
	err := c.call(ctx, "list the packages of "+catalog, func(ctx context.Context) error {
		result := c.rest.Get().AbsPath("/apis/packages.operators.coreos.com/v1/namespaces", Marketplace, "packagemanifests").
			Param("labelSelector", "catalog="+catalog).MaxRetries(0).Do(ctx)
		body, err := result.Raw()
		if err != nil {
			return result.Error()
		}
		return json.Unmarshal(body, &list)
	})
	return list.Items, err
}
