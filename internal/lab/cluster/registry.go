package cluster

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
)

const (
	registryNamespace  = "openshift-image-registry"
	routes             = "routes.route.openshift.io"
	operatorAnnotation = "imageregistry.openshift.io" // the annotation on the routes that it made
	defaultClaim       = "image-registry-storage"
)

func registryConfig() Ref {
	return Ref{Resource: "configs.imageregistry.operator.openshift.io", Name: "cluster"}
}

// imageRegistry is the image registry's operator. On platform none it starts as Removed.
func imageRegistry(c *controlPlane) error {
	if !c.operatorAvailable("image-registry") {
		return nil
	}
	c.Ensure(registryConfig(), Object{"spec": Object{"managementState": "Removed", "replicas": 1.0, "rolloutStrategy": "RollingUpdate", "storage": Object{}}})
	config := c.Get(registryConfig())
	generation := Field(config, "metadata", "generation")
	if err := c.publishRegistry(config); err != nil {
		return err
	}
	available, degraded := Condition("Available", true, "Ready", "The registry is ready"), Condition("Degraded", false, "", "")
	switch Text(config, "spec", "managementState") {
	case "Unmanaged":
		return nil
	case "Removed":
		c.removeRegistry(config)
		available = Condition("Available", true, "Removed", "The registry is removed")
	default:
		claim, err := c.registryStorage(config)
		if err == nil {
			err = c.syncRoutes(objectsAt(config, "spec", "routes"))
		}
		if err != nil {
			available, degraded = Condition("Available", false, "DeploymentNotFound", "The deployment does not exist"), Condition("Degraded", true, "Error", err.Error())
			break
		}
		// The pod takes a moment, so a client that does not wait finds no registry.
		if claim != nil {
			err = c.mount(claim)
		}
		if err != nil || Field(config, "status", "observedGeneration") != generation {
			available = Condition("Available", false, "NoReplicasAvailable", "The deployment does not have available replicas")
		}
		if err != nil {
			degraded = Condition("Degraded", true, "Unavailable", err.Error())
		}
	}
	c.Patch(registryConfig(), Object{"status": Object{"observedGeneration": generation, "conditions": []any{available, degraded}}})
	return nil
}

// publishRegistry keeps the registry's host name in the cluster's Image settings.
// The API servers are configured from it, so each change makes them roll out.
func (c *controlPlane) publishRegistry(config Object) error {
	ref, host := Ref{Resource: "images.config.openshift.io", Name: "cluster"}, "image-registry."+registryNamespace+".svc:5000"
	if Text(config, "spec", "managementState") == "Removed" {
		host = ""
	}
	if Text(c.Get(ref), "status", "internalRegistryHostname") == host {
		return nil
	}
	c.Patch(ref, Object{"spec": Object{}, "status": Object{"internalRegistryHostname": host}})
	return c.rollOut()
}

func (c *controlPlane) removeRegistry(config Object) {
	_ = c.syncRoutes(nil) // only a route that is wanted can fail
	if Text(config, "spec", "storage", "managementState") == "Managed" {
		c.Delete(Ref{claims, registryNamespace, cmp.Or(Text(config, "spec", "storage", "pvc", "claim"), defaultClaim)})
	}
}

// registryStorage returns the registry's claim, or nil for another backend.
func (c *controlPlane) registryStorage(config Object) (Object, error) {
	storage, _ := Field(config, "spec", "storage").(Object)
	var backends []string
	for name := range storage {
		if name != "managementState" {
			backends = append(backends, name)
		}
	}
	slices.Sort(backends)
	switch {
	case len(backends) == 0:
		return nil, errors.New("storage backend not configured")
	case len(backends) > 1:
		return nil, fmt.Errorf("exactly one storage type should be configured at the same time, got %d: %v", len(backends), backends)
	case backends[0] != "pvc":
		return nil, nil
	}
	ref := Ref{claims, registryNamespace, Text(storage, "pvc", "claim")}
	if ref.Name == "" {
		ref.Name = defaultClaim
		c.Ensure(ref, Object{"spec": Object{"accessModes": []any{"ReadWriteMany"}, "resources": Object{"requests": Object{"storage": "100Gi"}}}})
		c.Patch(registryConfig(), Object{"spec": Object{"storage": Object{"managementState": "Managed", "pvc": Object{"claim": defaultClaim}}}})
	}
	claim, strategy := c.Get(ref), Text(config, "spec", "rolloutStrategy")
	switch {
	case claim == nil:
		return nil, fmt.Errorf("persistentvolumeclaims %q not found", ref.Name)
	case listContains(claim, "ReadWriteMany", "spec", "accessModes"):
	case Field(config, "spec", "replicas") != 1.0:
		return nil, errors.New("cannot use ReadWriteOnce access mode with more than one replica of the image registry")
	case strategy != "Recreate":
		return nil, fmt.Errorf("cannot use ReadWriteOnce access mode with %s rollout strategy", strategy)
	}
	return claim, nil
}

// syncRoutes copies each route's certificate from its Secret, and deletes the operator's other routes.
func (c *controlPlane) syncRoutes(wanted []Object) error {
	for _, route := range c.List(Ref{Resource: routes, Namespace: registryNamespace}) {
		name := Text(route, "metadata", "name")
		if Text(route, "metadata", "annotations", operatorAnnotation) != "" && !slices.ContainsFunc(wanted, func(w Object) bool { return w["name"] == name }) {
			c.Delete(Ref{routes, registryNamespace, name})
		}
	}
	for _, route := range wanted {
		tls := Object{"termination": "reencrypt"}
		if name := Text(route, "secretName"); name != "" {
			secret := c.Get(Ref{"secrets", registryNamespace, name})
			if secret == nil {
				return fmt.Errorf("secret %q not found", name)
			}
			for key, field := range map[string]string{"tls.crt": "certificate", "tls.key": "key"} {
				pem, _ := base64.StdEncoding.DecodeString(Text(secret, "data", key))
				tls[field] = string(pem)
			}
		}
		c.Put(Ref{routes, registryNamespace, Text(route, "name")}, Object{
			"metadata": Object{"annotations": Object{operatorAnnotation: "true"}},
			"spec":     Object{"host": Text(route, "hostname"), "to": Object{"kind": "Service", "name": "image-registry"}, "tls": tls},
		})
	}
	return nil
}
