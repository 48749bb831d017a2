// Package serving gives OpenShift's router and API the certificate that the answers' tls
// section asks for. Every client that snowiz knows of trusts it before it is served.
package serving

import (
	"context"
	"fmt"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// TLS is the served certificate of one cluster.
type TLS struct {
	Cluster *cluster.Cluster
	BackUp  func(context.Context) error
}

func facts(c *cluster.Cluster) state.TLS { return c.State.View().Addons.TLS }

// Addon serves the wanted certificate, or has the cluster go back to its own.
func (t TLS) Addon() addon.Addon {
	c := t.Cluster
	if !c.Answers.TLS.Wanted() && !facts(c).Begun {
		return addon.Addon{}
	}
	a := addon.Addon{Step: addon.Step(c, stepid.TLS, "Certificate", t.run), Status: t.status}
	if c.Answers.TLS.Issuer == answers.IssuerFiles {
		a.Checks = []engine.Check{{Name: "tls-files", Steps: []string{stepid.TLS}, Keys: []string{"tls.certificate", "tls.key"}, Unskippable: true, Run: t.checkFiles}}
	}
	if known := facts(c); known.Served != "" {
		a.Summary = []cluster.Row{{Label: "Certificate", Value: describe(known.Issuer, known.Expires) + t.advice()}}
	}
	return a
}

func describe(issuer string, expires time.Time) string {
	from := map[string]string{answers.IssuerCA: "from the CA", answers.IssuerFiles: "from your files", answers.IssuerACME: "by ACME"}[issuer]
	return from + ", until " + expires.Format(time.DateOnly)
}

func (t TLS) advice() string {
	switch c := t.Cluster; c.Answers.TLS.Issuer {
	case answers.IssuerCA:
		return "; `snowiz certs ca " + c.State.Name + "` prints what browsers must trust"
	case answers.IssuerACME:
		return "; run `snowiz certs renew " + c.State.Name + "` from a daily timer"
	}
	return ""
}

func (t TLS) run(ctx context.Context, r *addon.Reconciler) (string, error) {
	c := t.Cluster
	if !c.Answers.TLS.Wanted() {
		return "the cluster's own", t.goBack(ctx, r)
	}
	if err := r.Connect("serve the console, the applications and the API with a new certificate"); err != nil {
		return "", err
	}
	// In a rotation, the certificates step decides when the new CA may be used.
	if err := t.Reconcile(ctx, r, ca.Renewal(!ca.Rotating(c))); err != nil {
		return "", err
	}
	return describe(c.Answers.TLS.Issuer, facts(c).Expires), nil
}

// Certificate describes what the CA issues, with the issuer ca.
func (t TLS) Certificate() answers.Certificate {
	return answers.Certificate{Namespace: ingressNamespace, Secret: secretName, Hostnames: t.Cluster.Answers.Cluster.ServedNames()}
}

// Reconcile returns once both the router and the API show the certificate, and the operators have settled.
func (t TLS) Reconcile(ctx context.Context, r *addon.Reconciler, renewal ca.Renewal) error {
	c := t.Cluster
	servers, err := readServers(ctx, r)
	if err == nil {
		err = servers.refuseOthers()
	}
	if err != nil {
		return err
	}
	wanted, err := t.source(r, renewal)
	if err != nil {
		return err
	}
	if !facts(c).Begun {
		if err := r.Save("serve the console, the applications and the API with a certificate "+describe(c.Answers.TLS.Issuer, wanted.leaf.NotAfter), func(a *state.Addons) { a.TLS.Begun = true }); err != nil {
			return err
		}
	}
	digest := pki.SHA256(wanted.leaf.Certificate)
	for _, stage := range []func() error{
		func() error { return t.trustInKubeconfigs(ctx, r, wanted.roots, facts(c).Served != digest) },
		func() error { return trustInCluster(ctx, r, wanted.clusterRoots()) },
		func() error { return servers.serve(ctx, r, wanted.leaf) },
		func() error { return awaitHandshakes(ctx, r, func(served string) bool { return served == digest }) },
		func() error { return r.WaitForOperators(ctx) },
		func() error { return distrust(ctx, r, wanted.roots, wanted.clusterRoots()) },
	} {
		if err := stage(); err != nil {
			return err
		}
	}
	if known := facts(c); known.Served == digest && known.Issuer == c.Answers.TLS.Issuer && len(known.Roots) == len(wanted.roots) {
		return nil
	}
	return r.Save("see that the new certificate is served", func(a *state.Addons) {
		a.TLS.Issuer = c.Answers.TLS.Issuer
		a.TLS.Served, a.TLS.Due, a.TLS.Expires, a.TLS.Roots = digest, wanted.due, wanted.leaf.NotAfter, wanted.roots.SHA256s()
	})
}

// goBack takes the certificate away, and its roots only once nothing serves it.
func (t TLS) goBack(ctx context.Context, r *addon.Reconciler) error {
	const what = "go back to the cluster's own certificates"
	known := facts(t.Cluster)
	if !known.Begun {
		return nil
	}
	if err := r.Connect(what); err != nil {
		return err
	}
	return r.Change(what, func() error {
		servers, err := readServers(ctx, r)
		if err != nil {
			return err
		}
		for _, stage := range []func() error{
			func() error { return servers.release(ctx, r) },
			func() error {
				return awaitHandshakes(ctx, r, func(served string) bool { return !servers.holds(served) })
			},
			func() error { return r.WaitForOperators(ctx) },
			func() error { return r.Prune(ctx, owner()) },
			func() error { return distrust(ctx, r, nil, nil) },
		} {
			if err := stage(); err != nil {
				return err
			}
		}
		return r.Save(what, func(a *state.Addons) { a.TLS = state.TLS{} })
	})
}

func (t TLS) status(ctx context.Context, _ *kube.Client) (string, bool, error) {
	known := facts(t.Cluster)
	switch {
	case known.Served == "":
		return "not served yet", false, nil
	case known.Issuer != t.Cluster.Answers.TLS.Issuer:
		return "still " + describe(known.Issuer, known.Expires) + "; the change of tls.issuer is unfinished", false, nil
	case time.Now().After(known.Due):
		return ending(known.Expires), false, nil
	}
	if err := checkHandshakes(ctx, t.Cluster, func(served string) bool { return served == known.Served }); err != nil {
		return engine.Printable(err.Error()), false, nil
	}
	return describe(known.Issuer, known.Expires), true, nil
}

func ending(expires time.Time) string {
	if left := time.Until(expires); left > 0 {
		return fmt.Sprintf("ends in %d days, on %s", left/(24*time.Hour), expires.Format(time.DateOnly))
	}
	return "ended on " + expires.Format(time.DateOnly)
}

// Warning says that the served certificate is due for renewal, or returns "". It needs no cluster that runs.
func Warning(c *cluster.Cluster) string {
	known := facts(c)
	if known.Served == "" || time.Now().Before(known.Due) {
		return ""
	}
	first := ""
	if c.Answers.TLS.Issuer == answers.IssuerFiles {
		first = "replace its files, and "
	}
	return fmt.Sprintf("The console's certificate %s: %srun `snowiz certs renew %s`.", ending(known.Expires), first, c.State.Name)
}

// Roots returns the CAs that the served certificate leads to. For the cluster's own, those are all of the kubeconfig's.
func Roots(c *cluster.Cluster) (pki.Bundle, error) {
	trusted, err := kubeconfigRoots(c)
	if known := facts(c); known.Served != "" {
		trusted = trusted.Only(known.Roots)
	}
	return trusted, err
}
