package steps

import (
	"context"
	"net/http"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

const (
	operatorNamespace = "openshift-image-registry"
	registryRoute     = "snowiz"
)

// serveOperatorRegistry sets up OpenShift's own registry, through its operator.
func (s *sweep) serveOperatorRegistry(ctx context.Context, may renewal) error {
	config, err := s.client.RegistryConfig(ctx)
	if err != nil {
		return err
	}
	if config == nil {
		return engine.Refused("the cluster has no image registry operator").
			WithHint("enable its ImageRegistry capability, or set registry.enabled to false")
	}
	if err := refuseForeignStorage(config); err != nil {
		return err
	}
	// The kubelet formats the disk if it is blank, and labels it for the unprivileged pod.
	disk := kube.Object{"local": kube.Object{"path": "/dev/disk/by-id/wwn-" + s.registryWWN(), "fsType": "xfs"}}
	if err := s.claimStorage(ctx, operatorNamespace, disk); err != nil {
		return err
	}
	certificate := s.registryCertificate()
	now, err := s.issue(certificate, nil, s.Answers.Registry.Hostname, may)
	if err != nil {
		return err
	}
	if err := s.storeOwn(ctx, certificate, now); err != nil {
		return err
	}
	route := kube.RegistryRoute{Name: registryRoute, Hostname: s.Answers.Registry.Hostname, SecretName: registrySecret}
	if !config.Serves(registryClaim, route) {
		err := s.change("have the operator run the registry", func() error { return s.enableRegistry(ctx, route) })
		if err != nil {
			return err
		}
	}
	err = s.await(ctx, "see why with `oc -n "+operatorNamespace+" describe pods,pvc,routes`", func(ctx context.Context) error {
		config, err := s.client.RegistryConfig(ctx)
		if err != nil {
			return err
		}
		if config == nil {
			return engine.Failed("the registry's Config is gone")
		}
		if err := config.Unready(); err != nil {
			return err
		}
		return s.askRegistry(ctx, now, "", http.StatusUnauthorized)
	})
	if err != nil {
		return err
	}
	// The registry's new host names make both API servers roll out.
	return s.awaitOperators(ctx)
}

// refuseForeignStorage keeps the user's images from vanishing from view, whether
// or not their registry runs now. Those in an emptyDir vanish with the pod anyway.
func refuseForeignStorage(config *kube.RegistryConfig) error {
	storage := config.Storage()
	if storage == "" || storage == "emptyDir" || storage == "pvc/"+registryClaim {
		return nil
	}
	return engine.Refused("the cluster's registry is already set up, with its images in %s", storage).
		WithHint("set registry.enabled to false; or, to start empty, remove spec.storage from configs.imageregistry.operator.openshift.io/cluster")
}

// enableRegistry judges the Config again, since the write holds only for the version that was judged.
func (s *sweep) enableRegistry(ctx context.Context, route kube.RegistryRoute) error {
	if err := s.expectRollout(ctx); err != nil {
		return err
	}
	config, err := s.client.RegistryConfig(ctx)
	if err != nil || config == nil {
		return err
	}
	if err := refuseForeignStorage(config); err != nil {
		return err
	}
	return s.client.EnableRegistry(ctx, config, registryClaim, route)
}

func (s *sweep) withdrawOperatorRegistry(ctx context.Context) error {
	if err := s.expectRollout(ctx); err != nil {
		return err
	}
	config, err := s.client.RegistryConfig(ctx)
	switch {
	case err != nil:
	case config == nil || !config.HasRoute(registryRoute): // not the registry that snowiz set up, or already withdrawn
	case config.Storage() != "pvc/"+registryClaim:
		// Removing a registry deletes the storage that its operator manages.
		s.warn("", "the registry keeps running, since its storage is no longer snowiz's; only the route %s is removed", registryRoute)
		err = s.client.RemoveRegistryRoute(ctx, config, registryRoute)
	default:
		err = s.client.DisableRegistry(ctx, config, registryRoute)
	}
	if err != nil {
		return err
	}
	return s.awaitOperators(ctx)
}
