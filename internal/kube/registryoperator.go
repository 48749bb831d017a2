package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// RegistryRoute is a host name at which OpenShift's registry is served.
type RegistryRoute struct {
	Name       string `json:"name"`
	Hostname   string `json:"hostname,omitempty"`
	SecretName string `json:"secretName,omitempty"`
}

// RegistryConfig is the object through which OpenShift's image registry is set
// up. The operator undoes any edit of the Deployment itself.
type RegistryConfig struct {
	Metadata Meta
	Spec     struct {
		ManagementState, RolloutStrategy string
		Replicas                         int
		Routes                           []RegistryRoute
		Storage                          Object
	}
	Status struct {
		ObservedGeneration int64
		Conditions         Conditions
	}
}

func registryConfigs() Resource {
	return Resource{"imageregistry.operator.openshift.io", "v1", "configs"}
}

// RegistryConfig reads the Config, or returns nil if the cluster has no such operator.
func (c *Client) RegistryConfig(ctx context.Context) (*RegistryConfig, error) {
	return Find[RegistryConfig](ctx, c, registryConfigs(), "", "cluster")
}

// Storage names where the registry keeps images now: "emptyDir", "s3",
// "pvc/CLAIM" and so on, or "" for nowhere.
func (r *RegistryConfig) Storage() string {
	for backend := range r.Spec.Storage {
		switch {
		case backend == "pvc":
			return "pvc/" + r.Spec.Storage.child(backend).text("claim")
		case r.Spec.Storage.child(backend) != nil:
			return backend
		}
	}
	return ""
}

// Managed reports whether the operator is told to run a registry.
func (r *RegistryConfig) Managed() bool { return r.Spec.ManagementState == "Managed" }

// Serves reports whether EnableRegistry would change nothing.
func (r *RegistryConfig) Serves(claim string, route RegistryRoute) bool {
	return r.Managed() && r.Spec.Replicas == 1 && r.Spec.RolloutStrategy == "Recreate" && slices.Contains(r.Spec.Routes, route) &&
		r.Storage() == "pvc/"+claim && r.Spec.Storage.text("managementState") == "Unmanaged"
}

// HasRoute reports whether the Config lists a route of this name.
func (r *RegistryConfig) HasRoute(name string) bool {
	return len(r.routesExcept(name)) < len(r.Spec.Routes)
}

func (r *RegistryConfig) routesExcept(name string) []RegistryRoute {
	return slices.DeleteFunc(slices.Clone(r.Spec.Routes), func(route RegistryRoute) bool { return route.Name == name })
}

// Unready says why the operator does not report the registry ready, or returns nil.
func (r *RegistryConfig) Unready() error {
	available, degraded := r.Status.Conditions.Get("Available"), r.Status.Conditions.Get("Degraded")
	switch {
	case r.Status.ObservedGeneration == r.Metadata.Generation && available.Status == "True" && available.Reason == "Ready":
		// The reason matters: a registry that is Removed is Available too.
		return nil
	case degraded.Status == "True":
		return fmt.Errorf("the registry operator is degraded: %s", degraded.Message)
	case r.Status.ObservedGeneration != r.Metadata.Generation:
		return errors.New("the registry operator has yet to see the change")
	}
	return fmt.Errorf("the registry operator says: %s", available.Message)
}

// EnableRegistry has the operator run one replica on a ReadWriteOnce claim,
// behind a route. The user's other routes stay. It is one merge patch, because
// the operator refuses Managed without storage, and two backends at once; an
// apply could not remove a backend that someone else set.
func (c *Client) EnableRegistry(ctx context.Context, current *RegistryConfig, claim string, route RegistryRoute) error {
	storage := Object{}
	for backend := range current.Spec.Storage {
		storage[backend] = nil
	}
	// Storage that the operator manages is deleted with the registry.
	storage["pvc"], storage["managementState"] = Object{"claim": claim}, "Unmanaged"
	return c.PatchIfUnchanged(ctx, registryConfigs(), current.Metadata, Object{"spec": Object{
		"managementState": "Managed", "replicas": 1, "rolloutStrategy": "Recreate",
		"storage": storage, "routes": append(current.routesExcept(route.Name), route),
	}})
}

// DisableRegistry has the operator remove the registry and a route. The storage stays.
func (c *Client) DisableRegistry(ctx context.Context, current *RegistryConfig, route string) error {
	return c.PatchIfUnchanged(ctx, registryConfigs(), current.Metadata, Object{"spec": Object{"managementState": "Removed", "routes": current.routesExcept(route)}})
}

// RemoveRegistryRoute takes one route away, and leaves the registry as it is.
func (c *Client) RemoveRegistryRoute(ctx context.Context, current *RegistryConfig, route string) error {
	return c.PatchIfUnchanged(ctx, registryConfigs(), current.Metadata, Object{"spec": Object{"routes": current.routesExcept(route)}})
}
