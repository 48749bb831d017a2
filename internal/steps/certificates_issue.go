package steps

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/state"
)

// caHashAnnotation changes a pod template, and so rolls its pods, exactly when
// their CA or certificate changes.
const caHashAnnotation = "ca_hash"

// Whether a certificate that still works may be replaced. It may not until all
// clients trust the CA that would sign the new one.
type renewal bool

const (
	holdBack renewal = false
	renew    renewal = true
)

// issued is the content of a certificate's Secret.
type issued struct {
	leaf    *pki.Leaf
	trusted pki.Bundle
}

func (i issued) hash() string {
	return fmt.Sprintf("%x", sha256.Sum256(append(i.trusted.PEM(), i.leaf.Chain.PEM()...)))
}

func serviceName(c answers.Certificate) string { return c.Service + "." + c.Namespace + ".svc" }

// certificateNames returns every name and address that a certificate is for. The service may be nil.
func (in *Install) certificateNames(c answers.Certificate, service *kube.Service) []string {
	if c.Service == "" {
		return c.Hostnames
	}
	domain := cmp.Or(in.Answers.Kubernetes.DNSDomain, "cluster.local")
	names := append([]string{serviceName(c), serviceName(c) + "." + domain, c.Service + "." + c.Namespace, c.Service}, c.Hostnames...)
	if service != nil {
		names = append(names, service.Addresses()...)
	}
	return names
}

func (in *Install) leaf(c answers.Certificate) (*pki.Leaf, error) {
	return readPEM(in, state.LeafFile(c.Namespace, c.Secret), pki.ParseLeaf)
}

// issue returns a certificate, the one on disk if that will do. It still works,
// in the sense of holdBack, while it is good for its main name.
func (s *sweep) issue(c answers.Certificate, service *kube.Service, main string, may renewal) (issued, error) {
	names := s.certificateNames(c, service)
	signer, err := s.signer()
	if err != nil {
		return issued{}, err
	}
	var now issued
	if now.trusted, err = s.trusted(); err != nil {
		return now, err
	}
	if signer == nil || len(signer.Chain.Without(now.trusted)) > 0 {
		return now, gap("issue the certificate of " + main + " once the step " + CA + " has run")
	}
	if now.leaf, err = s.leaf(c); err != nil {
		return now, err
	}
	what := "issue the certificate of " + main
	if now.leaf != nil {
		why := now.leaf.Stale(signer, names, time.Now())
		if why == "" && slices.Contains(s.State.Facts().PKI.Rotation.Certificates, pki.Fingerprint(now.leaf.Certificate)) {
			why = "a rotation was asked for"
		}
		if why == "" || may == holdBack && now.trusted.Verify(now.leaf.Certificate, main) == nil {
			return now, nil
		}
		what = "re" + what + ": " + why
	}
	err = s.change(what, func() error {
		if now.leaf, err = signer.Issue(names, time.Now()); err != nil {
			return fmt.Errorf("issue the certificate of %s: %w", main, err)
		}
		return s.State.WriteFile(state.LeafFile(c.Namespace, c.Secret), now.leaf.PEM())
	})
	return now, err
}

// storeOwn is store for a Secret whose name snowiz chose. Nobody asked for that
// one to be overwritten, so a certificate from another CA in it is a conflict.
func (s *sweep) storeOwn(ctx context.Context, c answers.Certificate, now issued) error {
	type secret struct {
		Metadata kube.Meta
		Data     map[string][]byte
	}
	existing, err := kube.Find[secret](ctx, s.client, coreResource("secrets"), c.Namespace, c.Secret)
	if err != nil {
		return err
	}
	if existing != nil && existing.Metadata.SetByOthers("tls.crt") {
		if held, _ := pki.ParseBundle(existing.Data["tls.crt"]); len(held) > 0 && !now.trusted.Signed(held[0]) {
			return engine.Refused("the Secret %s/%s holds a certificate that snowiz did not issue", c.Namespace, c.Secret).
				WithHint("to use your own CA, set pki.ca and pki.key; to go on, run `kubectl -n %s delete secret %s`", c.Namespace, c.Secret)
		}
	}
	return s.store(ctx, c, now)
}

// store keeps a certificate's Secret in line with the disk. Other keys in it stay.
func (s *sweep) store(ctx context.Context, c answers.Certificate, now issued) error {
	type typed struct{ Type string }
	existing, err := kube.Find[typed](ctx, s.client, coreResource("secrets"), c.Namespace, c.Secret)
	if err != nil {
		return err
	}
	if existing == nil {
		existing = &typed{"kubernetes.io/tls"}
	}
	_, err = s.amend(ctx, "write the Secret "+c.Namespace+"/"+c.Secret, kube.NewObject("v1", "Secret", c.Namespace, c.Secret, kube.Object{
		"type": existing.Type, // it cannot be changed
		"data": kube.Object{"tls.crt": now.leaf.Chain.PEM(), "tls.key": []byte(now.leaf.Key.Reveal()), "ca.crt": now.trusted.PEM()},
	}))
	return err
}

func coreResource(plural string) kube.Resource { return kube.Resource{Version: "v1", Plural: plural} }
