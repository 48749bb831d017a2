package registry

import (
	"context"
	"net/http"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
)

const (
	operatorNamespace = "openshift-image-registry"
	routeName         = "snowiz"
)

// Operator is the Backend that sets up OpenShift's own registry, through its operator.
type Operator struct {
	Cluster *cluster.Cluster
	// Device returns the path, on the node, of the disk for the images. It is not
	// used if the answers name a storage class.
	Device func() string
}

func (o Operator) host() string { return o.Cluster.Answers.Registry.Hostname }

// Certificate is for the route only. The registry's Service gets its certificate from OpenShift.
func (o Operator) Certificate() answers.Certificate {
	return answers.Certificate{Namespace: operatorNamespace, Secret: certificateSecret, Hostnames: []string{o.host()}}
}

// Reconcile gives the operator a claim and a route, and waits for it.
func (o Operator) Reconcile(ctx context.Context, r *addon.Reconciler, renewal ca.Renewal) error {
	config, err := r.Client.RegistryConfig(ctx)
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
	if err := ensureClaim(ctx, r, operatorNamespace, localVolume{diskVolumeYAML, o.Device()}); err != nil {
		return err
	}
	issued, err := ca.Issue(r, o.Certificate(), nil, o.host(), renewal)
	if err != nil {
		return err
	}
	if err := ca.WriteOwnSecret(ctx, r, o.Certificate(), issued); err != nil {
		return err
	}
	route := kube.RegistryRoute{Name: routeName, Hostname: o.host(), SecretName: certificateSecret}
	if !config.Serves(claimName, route) {
		if err := r.Change("have the operator run the registry", func() error { return enable(ctx, r, route) }); err != nil {
			return err
		}
	}
	err = r.Wait(ctx, "see why with `oc -n "+operatorNamespace+" describe pods,pvc,routes`", func(ctx context.Context) error {
		config, err := r.Client.RegistryConfig(ctx)
		if err != nil {
			return err
		}
		if config == nil {
			return engine.Failed("the registry's Config is gone")
		}
		if err := config.Unready(); err != nil {
			return err
		}
		return probe(ctx, o.Cluster, o.host(), issued, "", http.StatusUnauthorized)
	})
	if err != nil {
		return err
	}
	// The registry's new host names make both API servers roll out.
	return r.WaitForOperators(ctx)
}

// refuseForeignStorage keeps the user's images from being hidden by a change of storage, whether
// or not their registry runs now. Images in an emptyDir are lost with the pod anyway.
func refuseForeignStorage(config *kube.RegistryConfig) error {
	storage := config.Storage()
	if storage == "" || storage == "emptyDir" || storage == "pvc/"+claimName {
		return nil
	}
	return engine.Refused("the cluster's registry is already set up, with its images in %s", storage).
		WithHint("set registry.enabled to false; or, to start empty, remove spec.storage from configs.imageregistry.operator.openshift.io/cluster")
}

// enable reads and checks the Config again, because the patch applies only to the version that was read.
func enable(ctx context.Context, r *addon.Reconciler, route kube.RegistryRoute) error {
	if err := r.ExpectOperatorRollout(ctx); err != nil {
		return err
	}
	config, err := r.Client.RegistryConfig(ctx)
	if err != nil || config == nil {
		return err
	}
	if err := refuseForeignStorage(config); err != nil {
		return err
	}
	return r.Client.EnableRegistry(ctx, config, claimName, route)
}

// remove has nothing to prune: the operator owns the pods, and the claim and its volume are data.
func (o Operator) remove(ctx context.Context, r *addon.Reconciler) error {
	if err := r.ExpectOperatorRollout(ctx); err != nil {
		return err
	}
	config, err := r.Client.RegistryConfig(ctx)
	switch {
	case err != nil:
	case config == nil || !config.HasRoute(routeName): // it is already removed, or is not the registry that snowiz set up
	case config.Storage() != "pvc/"+claimName:
		// Removing a registry deletes the storage that its operator manages.
		r.Warn("", "the registry keeps running, since its storage is no longer snowiz's; only the route %s is removed", routeName)
		err = r.Client.RemoveRegistryRoute(ctx, config, routeName)
	default:
		err = r.Client.DisableRegistry(ctx, config, routeName)
	}
	if err != nil {
		return err
	}
	return r.WaitForOperators(ctx)
}

// withUndo adds nothing: the registry goes with the VM.
func (o Operator) withUndo(step engine.Step) engine.Step { return step }

func (o Operator) access() (*Access, error) {
	c := o.Cluster
	kubeconfig, err := c.CredentialFile(state.Kubeconfig)
	oc := "oc --kubeconfig " + remote.Quote(c.State.Path(kubeconfig))
	// After an `oc login`, the file's current context has a token that expires.
	if config, _ := c.State.ReadFile(kubeconfig); kube.AdminContext(config) != "" {
		oc += " --context " + remote.Quote(kube.AdminContext(config))
	}
	access := newAccess(c, o.host(), "builder")
	access.Login = oc + " create token builder -n default | " + access.Login
	return access, err
}
