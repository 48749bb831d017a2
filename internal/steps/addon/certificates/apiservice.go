package certificates

import (
	"context"
	_ "embed"
	"fmt"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/steps/addon"
)

var (
	//go:embed apiservice.yaml
	apiServiceYAML addon.Template
	//go:embed apiservice-ca.yaml
	apiServiceCAYAML addon.Template
)

func apiServiceName(cert answers.Certificate) string {
	return cert.APIService.Version + "." + cert.APIService.Group
}

// registerAPIService keeps an APIService's caBundle, and reports whether it had to write.
// Of one that the user made, the port and the priorities stay as they are.
func registerAPIService(ctx context.Context, r *addon.Reconciler, cert answers.Certificate, trusted pki.Bundle) (bool, error) {
	type apiService struct {
		Metadata kube.Meta
		Spec     struct {
			Service struct{ Namespace, Name string }
		}
	}
	name := apiServiceName(cert)
	existing, err := kube.Find[apiService](ctx, r.Client, kube.Resource{Group: "apiregistration.k8s.io", Version: "v1", Plural: "apiservices"}, "", name)
	if err != nil {
		return false, err
	}
	template := apiServiceCAYAML
	switch {
	case existing == nil || existing.Metadata.Labels["app.kubernetes.io/managed-by"] == "snowiz":
		template = apiServiceYAML
	case existing.Spec.Service.Namespace != cert.Namespace || existing.Spec.Service.Name != cert.Service:
		return false, engine.Refused("the APIService %s exists, and does not lead to the Service %s/%s", name, cert.Namespace, cert.Service).
			WithHint("correct the entry under certificates, or delete the APIService")
	}
	return r.ApplyFields(ctx, "set the CA of the APIService "+name, template.With(struct {
		answers.APIService
		Name, Namespace, Service string
		CA                       []byte
	}{APIService: *cert.APIService, Name: name, Namespace: cert.Namespace, Service: cert.Service, CA: trusted.PEM()}))
}

// verifyAPIServices sends a request through each APIService. Its Available condition
// is no proof, because the API server's own check does not look at the certificate.
func verifyAPIServices(ctx context.Context, r *addon.Reconciler, certs []answers.Certificate) error {
	for _, cert := range certs {
		if cert.APIService == nil {
			continue
		}
		backends, err := r.Client.Backends(ctx, cert.Namespace, cert.Service)
		if err != nil {
			return err
		}
		if len(backends) == 0 {
			r.Warn("", "the APIService %s was not checked: no pod is ready behind %s/%s", apiServiceName(cert), cert.Namespace, cert.Service)
			continue
		}
		err = r.Wait(ctx, servingHint(cert), func(ctx context.Context) error {
			if err := r.Client.ProbeAggregatedAPI(ctx, cert.APIService.Group, cert.APIService.Version); err != nil {
				return fmt.Errorf("APIService %s: %w", apiServiceName(cert), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func servingHint(cert answers.Certificate) string {
	return fmt.Sprintf("the pods behind %s/%s must serve tls.crt of the Secret %s: list their workload under certificates, or restart them",
		cert.Namespace, cert.Service, cert.Secret)
}
