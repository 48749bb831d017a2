package serving

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/cluster"
)

//go:embed bundle.yaml
var bundleYAML addon.Template

const (
	bundleName = "snowiz-ca-bundle"
	bundleKey  = "ca-bundle.crt"
)

func kubeconfigRoots(c *cluster.Cluster) (pki.Bundle, error) {
	trust, err := c.ServingTrust()
	if err != nil {
		return nil, err
	}
	return pki.ParseBundle(trust.CA)
}

// editKubeconfig changes the CAs of the saved kubeconfig, and has the client use them.
func editKubeconfig(r *addon.Reconciler, edit func([]byte) []byte) error {
	c := r.Cluster
	config, err := c.Credential(state.Kubeconfig)
	if err != nil {
		return err
	}
	// An edit of a merged context shows against the credentials that it was made from, so those are brought up to date first.
	if _, err := kubecontext.Renew(c, r.Report); err != nil {
		return err
	}
	if config, err = kube.EditAuthorities(config, edit); err != nil {
		return err
	}
	if err := c.State.WriteFile(state.BuildFile(c.State.View().Seal.Build, state.Kubeconfig), config); err != nil {
		return err
	}
	r.Client, err = c.Kube()
	return err
}

// trustInKubeconfigs adds the roots beside the old CAs: to the saved kubeconfig and, before a new
// certificate is served, to the merged contexts and the backup.
func (t TLS) trustInKubeconfigs(ctx context.Context, r *addon.Reconciler, roots pki.Bundle, beforeChange bool) error {
	trusted, err := kubeconfigRoots(t.Cluster)
	if err != nil {
		return err
	}
	if missing := roots.Without(trusted); len(missing) > 0 {
		err = r.Change("add "+missing[0].Subject.CommonName+" to the kubeconfig's CAs", func() error {
			if err := r.Save("", func(a *state.Addons) { a.TLS.InKubeconfig = union(a.TLS.InKubeconfig, missing) }); err != nil {
				return err
			}
			return editKubeconfig(r, missing.AppendTo)
		})
	}
	if err != nil || !beforeChange {
		return err
	}
	return r.Change("bring every kubeconfig up to date, and then serve the new certificate", func() error {
		left, err := kubecontext.Renew(t.Cluster, r.Report)
		if r.Report.Warn(left...); err != nil {
			return err
		}
		if err := t.BackUp(ctx); err != nil {
			return engine.Failed("the certificate is not changed, since the backup's kubeconfig would no longer work: %v", err).WithHint("fix the backup, and run again")
		}
		return nil
	})
}

func union(digests []string, more pki.Bundle) []string {
	return slices.Compact(slices.Sorted(slices.Values(append(digests, more.SHA256s()...))))
}

// trustBundle is the ConfigMap of further CAs that the cluster's Proxy names, or snowiz's own if it names none.
type trustBundle struct {
	proxy struct {
		Metadata kube.Meta
		Spec     struct{ TrustedCA struct{ Name string } }
	}
	configMap *struct {
		Metadata kube.Meta
		Data     map[string]string
	}
}

func readTrustBundle(ctx context.Context, client *kube.Client) (b trustBundle, err error) {
	if err := client.Read(ctx, configAPI("proxies"), "", "cluster", &b.proxy); err != nil {
		return b, err
	}
	if err = client.Read(ctx, kube.Core("configmaps"), configNamespace, b.name(), &b.configMap); kube.IsNotFound(err) {
		return b, nil
	}
	return b, err
}

func (b trustBundle) named() bool { return b.proxy.Spec.TrustedCA.Name != "" }

func (b trustBundle) name() string {
	if b.named() {
		return b.proxy.Spec.TrustedCA.Name
	}
	return bundleName
}

func (b trustBundle) text() []byte {
	if b.configMap == nil {
		return nil
	}
	return []byte(b.configMap.Data[bundleKey])
}

func (b trustBundle) write(ctx context.Context, r *addon.Reconciler, text []byte) error {
	if b.configMap == nil {
		return r.Create(ctx, bundleYAML.With(struct{ Name, Text string }{b.name(), string(text)}))
	}
	return r.Client.PatchIfUnchanged(ctx, kube.Core("configmaps"), b.configMap.Metadata, kube.Object{"data": kube.Object{bundleKey: string(text)}})
}

func (b trustBundle) setName(ctx context.Context, r *addon.Reconciler, name string) error {
	return r.Client.PatchIfUnchanged(ctx, configAPI("proxies"), b.proxy.Metadata, kube.Object{"spec": kube.Object{"trustedCA": kube.Object{"name": name}}})
}

// trustInCluster has the console and the OAuth server trust the router's certificate, without which they degrade.
func trustInCluster(ctx context.Context, r *addon.Reconciler, roots pki.Bundle) error {
	if len(roots) == 0 {
		return nil
	}
	b, err := readTrustBundle(ctx, r.Client)
	if err != nil {
		return err
	}
	held, _ := pki.ParseBundle(b.text()) // an empty one holds none
	missing := roots.Without(held)
	if len(missing) == 0 && b.named() {
		if facts(r.Cluster).Served == "" { // an earlier run may have been cut short in this wait
			return awaitPools(ctx, r)
		}
		return nil
	}
	return r.Change("have the cluster trust "+roots[0].Subject.CommonName+", which restarts CRI-O", func() error {
		err := errors.Join(r.ExpectOperatorRollout(ctx), r.Save("", func(a *state.Addons) { a.TLS.InCluster = union(a.TLS.InCluster, missing) }))
		if err == nil && len(missing) > 0 {
			err = b.write(ctx, r, missing.AppendTo(b.text()))
		}
		if err == nil && !b.named() {
			err = b.setName(ctx, r, bundleName)
		}
		if err != nil {
			return err
		}
		return awaitPools(ctx, r)
	})
}

// awaitPools waits for the operators first, since just after a change the pools still look updated.
func awaitPools(ctx context.Context, r *addon.Reconciler) error {
	if err := r.WaitForOperators(ctx); err != nil {
		return err
	}
	type configuration struct{ Name string }
	type pool struct {
		Metadata kube.Meta
		Spec     struct{ Configuration configuration }
		Status   struct {
			Configuration                     configuration
			MachineCount, UpdatedMachineCount int
			Conditions                        kube.Conditions
		}
	}
	const hint = "see why with `oc describe machineconfigpools`"
	return r.Wait(ctx, hint, func(ctx context.Context) error {
		pools, err := kube.ListIfServed[pool](ctx, r.Client, kube.Resource{Group: "machineconfiguration.openshift.io", Version: "v1", Plural: "machineconfigpools"}, "")
		for _, p := range pools {
			if p.Status.Conditions.Is("Degraded") {
				return addon.GiveUp(engine.Failed("the pool %s is degraded, so its nodes do not get the CA", p.Metadata.Name).WithHint(hint))
			}
			if p.Status.Configuration != p.Spec.Configuration || p.Status.UpdatedMachineCount != p.Status.MachineCount {
				return fmt.Errorf("the pool %s has updated %d of %d nodes", p.Metadata.Name, p.Status.UpdatedMachineCount, p.Status.MachineCount)
			}
		}
		return err
	})
}

// distrust takes out the roots that snowiz added and that are no longer needed. Any other CA stays, with its comments.
func distrust(ctx context.Context, r *addon.Reconciler, inKubeconfig, inCluster pki.Bundle) error {
	known := facts(r.Cluster)
	surplus := func(added []string, needed pki.Bundle) []string {
		return slices.DeleteFunc(slices.Clone(added), func(digest string) bool { return slices.Contains(needed.SHA256s(), digest) })
	}
	fromKubeconfig, fromCluster := surplus(known.InKubeconfig, inKubeconfig), surplus(known.InCluster, inCluster)
	if len(fromKubeconfig)+len(fromCluster) == 0 {
		return nil
	}
	return r.Change("stop trusting the earlier certificate's CA", func() error {
		if err := distrustInCluster(ctx, r, fromCluster); err != nil {
			return err
		}
		if err := editKubeconfig(r, func(text []byte) []byte { return pki.Remove(text, fromKubeconfig) }); err != nil {
			return err
		}
		if _, err := kubecontext.Renew(r.Cluster, r.Report); err != nil {
			return err
		}
		return r.Save("", func(a *state.Addons) {
			a.TLS.InKubeconfig, a.TLS.InCluster = inKubeconfig.Only(known.InKubeconfig).SHA256s(), inCluster.Only(known.InCluster).SHA256s()
		})
	})
}

func distrustInCluster(ctx context.Context, r *addon.Reconciler, digests []string) error {
	b, err := readTrustBundle(ctx, r.Client)
	if err != nil {
		return err
	}
	rest := pki.Remove(b.text(), digests)
	empty := len(bytes.TrimSpace(rest)) == 0
	if !bytes.Equal(rest, b.text()) {
		err = r.ExpectOperatorRollout(ctx)
		switch {
		case err != nil:
		case !empty:
			err = b.write(ctx, r, rest)
		case b.name() == bundleName:
			if err = b.setName(ctx, r, ""); err == nil {
				err = r.Delete(ctx, kube.Core("configmaps"), b.configMap.Metadata)
			}
		default: // OpenShift refuses a bundle without a certificate
			r.Warn("", "the CA stays in the ConfigMap %s, which would be empty without it", b.name())
		}
	}
	if err != nil {
		return err
	}
	return r.WaitForOperators(ctx)
}
