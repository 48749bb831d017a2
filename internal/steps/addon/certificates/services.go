package certificates

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
)

//go:embed workload.yaml
var workloadYAML addon.Template

// reconcileServices brings the user's Secrets, APIServices and pods in line with
// the certificates in the cluster's folder.
func reconcileServices(ctx context.Context, r *addon.Reconciler, certs []answers.Certificate, renewal ca.Renewal) error {
	var workloads []kube.Workload
	hashes := map[kube.Workload][]string{} // a workload may use several certificates
	changed := false
	for _, cert := range certs {
		issued, registered, err := reconcileService(ctx, r, cert, renewal)
		if err != nil {
			return err
		}
		changed = changed || registered
		for _, w := range workloadsOf(cert) {
			if hashes[w] == nil {
				workloads = append(workloads, w)
			}
			hashes[w] = append(hashes[w], issued.Hash())
		}
	}
	var rolling []kube.Workload
	for _, w := range workloads {
		wait, err := annotatePods(ctx, r, w, hashes[w])
		if err != nil {
			return err
		}
		if wait {
			rolling = append(rolling, w)
		}
	}
	for _, w := range rolling {
		if err := r.WaitForRollout(ctx, w); err != nil {
			return err
		}
	}
	if changed || len(rolling) > 0 || ca.Rotating(r.Cluster) {
		return verifyAPIServices(ctx, r, certs)
	}
	return nil
}

// reconcileService returns the certificate, and whether its APIService was changed.
func reconcileService(ctx context.Context, r *addon.Reconciler, cert answers.Certificate, renewal ca.Renewal) (issued ca.Issued, registered bool, err error) {
	service, err := r.Client.Service(ctx, cert.Namespace, cert.Service)
	if err != nil {
		return issued, false, err
	}
	if service == nil {
		r.Warn("run again once it does", "the Service %s/%s does not exist yet, so its certificate names no address", cert.Namespace, cert.Service)
	}
	if issued, err = ca.Issue(r, cert, service, ca.ServiceName(cert), renewal); err != nil {
		return issued, false, err
	}
	if err := r.EnsureNamespace(ctx, cert.Namespace); err != nil {
		return issued, false, err
	}
	// The API server must trust the CA before the pods get a certificate from it.
	if cert.APIService != nil {
		if registered, err = registerAPIService(ctx, r, cert, issued.Trusted); err != nil {
			return issued, false, err
		}
	}
	return issued, registered, ca.WriteSecret(ctx, r, cert, issued)
}

func workloadsOf(cert answers.Certificate) []kube.Workload {
	var all []kube.Workload
	add := func(kind string, names []string) {
		for _, name := range names {
			all = append(all, kube.Workload{Kind: kind, Namespace: cert.Namespace, Name: name})
		}
	}
	add("Deployment", cert.Deployments)
	add("DaemonSet", cert.DaemonSets)
	add("StatefulSet", cert.StatefulSets)
	return all
}

// annotatePods keeps the certificates' hash on a workload's pods, and reports whether to wait
// for them. Outside a rotation, pods that are unready for reasons of their own only get a warning.
func annotatePods(ctx context.Context, r *addon.Reconciler, w kube.Workload, hashes []string) (wait bool, err error) {
	rollout, err := kube.Find[kube.Rollout](ctx, r.Client, w.Resource(), w.Namespace, w.Name)
	if err != nil {
		return false, err
	}
	if rollout == nil {
		r.Warn("its Secret is ready; run again once it does", "the %s does not exist yet", w)
		return false, nil
	}
	hash := hashes[0]
	if len(hashes) > 1 {
		slices.Sort(hashes)
		hash = fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(hashes, ""))))
	}
	changed, err := r.ApplyFields(ctx, "roll the pods of the "+w.String(), workloadYAML.With(struct {
		kube.Workload
		Hash string
	}{w, hash}))
	if changed || err != nil || ca.Rotating(r.Cluster) {
		return true, err
	}
	if reason := rollout.Unfinished(); reason != nil {
		r.Warn(addon.PodsHint(w), "the %s may not serve its certificate: %s", w, reason)
	}
	return false, nil
}
