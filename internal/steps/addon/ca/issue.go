package ca

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Renewal says whether a certificate that still works may be replaced. It may
// not until all clients trust the CA that would sign the new one.
type Renewal bool

// The two values of Renewal.
const (
	KeepValid Renewal = false
	Renew     Renewal = true
)

// Issued is a serving certificate, with the CAs that its clients are to trust.
type Issued struct {
	Leaf    *pki.Leaf
	Trusted pki.Bundle
}

// Hash changes exactly when the CAs or the certificate do. As the annotation
// ca_hash of a pod template, it makes the pods restart then.
func (i Issued) Hash() string {
	return fmt.Sprintf("%x", sha256.Sum256(append(i.Trusted.PEM(), i.Leaf.Chain.PEM()...)))
}

// ServiceName returns the name of a certificate's Service inside the cluster.
func ServiceName(cert answers.Certificate) string {
	return cert.Service + "." + cert.Namespace + ".svc"
}

// subjectNames returns every name and address that a certificate is for. The service may be nil.
func subjectNames(c *cluster.Cluster, cert answers.Certificate, service *kube.Service) []string {
	if cert.Service == "" {
		return cert.Hostnames
	}
	name, domain := ServiceName(cert), cmp.Or(c.Answers.Kubernetes.DNSDomain, "cluster.local")
	names := append([]string{name, name + "." + domain, cert.Service + "." + cert.Namespace, cert.Service}, cert.Hostnames...)
	if service != nil {
		names = append(names, service.Addresses()...)
	}
	return names
}

// Issue returns the certificate in the cluster's folder, after issuing it if it is missing
// or out of date. With KeepValid it is not replaced as long as it is valid for mainName.
func Issue(r *addon.Reconciler, cert answers.Certificate, service *kube.Service, mainName string, renewal Renewal) (issued Issued, err error) {
	c := r.Cluster
	names := subjectNames(c, cert, service)
	signer, err := Signer(c)
	if err != nil {
		return issued, err
	}
	if issued.Trusted, err = Trusted(c); err != nil {
		return issued, err
	}
	what := "issue the certificate of " + mainName
	if signer == nil || len(signer.Chain.Without(issued.Trusted)) > 0 {
		return issued, addon.Pending(what + " once the step " + stepid.CA + " has run")
	}
	if issued.Leaf, err = Leaf(c, cert); err != nil {
		return issued, err
	}
	if issued.Leaf != nil {
		why := issued.Leaf.Stale(signer, names, time.Now())
		if why == "" && slices.Contains(c.State.View().PKI.Rotation.Certificates, pki.SHA256(issued.Leaf.Certificate)) {
			why = "a rotation was asked for"
		}
		if why == "" || renewal == KeepValid && issued.Trusted.Verify(issued.Leaf.Certificate, mainName) == nil {
			return issued, nil
		}
		what = "re" + what + ": " + why
	}
	err = r.Change(what, func() error {
		if issued.Leaf, err = signer.Issue(names, time.Now()); err != nil {
			return fmt.Errorf("issue the certificate of %s: %w", mainName, err)
		}
		return c.State.WriteFile(state.LeafFile(cert.Namespace, cert.Secret), issued.Leaf.PEM())
	})
	return issued, err
}
