package ca

import (
	"context"
	_ "embed"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/steps/addon"
)

//go:embed secret.yaml
var secretYAML addon.Template

// WriteSecret keeps a certificate in its Secret. Other keys in the Secret stay.
func WriteSecret(ctx context.Context, r *addon.Reconciler, cert answers.Certificate, issued Issued) error {
	existing, err := kube.Find[struct{ Type string }](ctx, r.Client, kube.Core("secrets"), cert.Namespace, cert.Secret)
	if err != nil {
		return err
	}
	secretType := "kubernetes.io/tls"
	if existing != nil {
		secretType = existing.Type // it cannot be changed
	}
	_, err = r.ApplyFields(ctx, "write the Secret "+cert.Namespace+"/"+cert.Secret, secretYAML.With(struct {
		Namespace, Name, Type string
		Chain, Key, CA        []byte
	}{
		Namespace: cert.Namespace, Name: cert.Secret, Type: secretType,
		Chain: issued.Leaf.Chain.PEM(), Key: []byte(issued.Leaf.Key.Reveal()), CA: issued.Trusted.PEM(),
	}))
	return err
}

// WriteOwnSecret is WriteSecret for a Secret whose name snowiz chose. Nobody asked for
// that one to be overwritten, so a certificate from another CA in it is a conflict.
func WriteOwnSecret(ctx context.Context, r *addon.Reconciler, cert answers.Certificate, issued Issued) error {
	type secret struct {
		Metadata kube.Meta
		Data     map[string][]byte
	}
	existing, err := kube.Find[secret](ctx, r.Client, kube.Core("secrets"), cert.Namespace, cert.Secret)
	if err != nil {
		return err
	}
	if existing != nil && existing.Metadata.SetByOthers("tls.crt") {
		if held, _ := pki.ParseBundle(existing.Data["tls.crt"]); len(held) > 0 && !issued.Trusted.Signed(held[0]) {
			return engine.Refused("the Secret %s/%s holds a certificate that snowiz did not issue", cert.Namespace, cert.Secret).
				WithHint("to use your own CA, set pki.ca and pki.key; to go on, run `kubectl -n %s delete secret %s`", cert.Namespace, cert.Secret)
		}
	}
	return WriteSecret(ctx, r, cert, issued)
}
