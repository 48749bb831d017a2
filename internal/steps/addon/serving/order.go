package serving

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"snowiz/internal/acme"
	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/records"
	"snowiz/internal/steps/stepid"
)

// Order gets the certificate from an ACME server. It needs no cluster, so it runs while the node installs.
type Order struct {
	Cluster    *cluster.Cluster
	Challenges records.Challenges

	recalled string // the SHA-256 of a certificate that its server wants renewed early
	obtained bool   // in this run; a second order would only use up the server's limit
}

func (o *Order) wanted() bool { return o.Cluster.Answers.TLS.Issuer == answers.IssuerACME }

func (o *Order) client() acme.Client {
	c := o.Cluster
	return acme.New(c.Net, c.Answers.TLS.ACME.Directory, c.Answers.TLS.ACME.CA, c.Pace.Poll)
}

// why says what there is to order, or returns "".
func (o *Order) why() (string, error) {
	if !o.wanted() || o.obtained {
		return "", nil
	}
	switch leaf, err := ordered(o.Cluster); {
	case err != nil:
		return "", err
	case leaf == nil:
		return "order a certificate for " + strings.Join(o.Cluster.Answers.Cluster.ServedNames(), " and "), nil
	case time.Now().After(dueAt(leaf)):
		return "renew the certificate, which " + ending(leaf.NotAfter), nil
	case pki.SHA256(leaf.Certificate) == o.recalled:
		return "renew the certificate, as its server asks", nil
	}
	return "", nil
}

// HasWork reports whether there is a certificate to order, or a challenge to remove.
func (o *Order) HasWork() bool {
	why, err := o.why()
	return why != "" || err != nil || o.Challenges.Left()
}

// AskServer lets the ACME server bring the renewal forward.
func (o *Order) AskServer(ctx context.Context) {
	if leaf, _ := ordered(o.Cluster); o.wanted() && leaf != nil && o.client().WantsRenewal(ctx, leaf.Certificate) {
		o.recalled = pki.SHA256(leaf.Certificate)
	}
}

// Addon orders and renews the certificate.
func (o *Order) Addon() addon.Addon {
	if !o.wanted() && !o.Challenges.Left() {
		return addon.Addon{}
	}
	a := addon.Addon{Step: addon.Step(o.Cluster, stepid.ACME, "Certificate order", o.run), DuringInstall: true}
	if o.Challenges.Left() {
		a.Owns, a.Undo = o.Challenges.Owns, o.Challenges.Remove
	}
	why, _ := o.why()
	a.Checks = []engine.Check{{
		Name: "acme", Steps: []string{stepid.ACME}, Keys: []string{"tls.issuer", "tls.acme.directory"}, NotNeeded: why == "", Run: o.check,
	}}
	return a
}

func (o *Order) check(ctx context.Context) engine.Outcome {
	var names []string
	for _, name := range o.Cluster.Answers.Cluster.ServedNames() {
		names = append(names, "_acme-challenge."+strings.TrimPrefix(name, "*."))
	}
	outcome := o.Challenges.Check(ctx, names)
	if outcome.Verdict == engine.VerdictPass {
		if err := o.client().Reach(ctx); err != nil {
			return engine.VerdictWarn.Because(err) // the install itself does not need it
		}
	}
	return outcome
}

func (o *Order) run(ctx context.Context, r *addon.Reconciler) (string, error) {
	if o.Challenges.Left() {
		if err := r.Change("remove the challenge records of an interrupted order", func() error { return o.Challenges.Remove(ctx, r.Report) }); err != nil {
			return "", err
		}
	}
	why, err := o.why()
	if why != "" {
		err = r.Change(why, func() error { return errors.Join(o.obtain(ctx, r.Report), o.Challenges.Remove(ctx, r.Report)) })
	}
	if err != nil || !o.wanted() {
		return "nothing is left of it", err
	}
	leaf, err := ordered(o.Cluster)
	if err != nil {
		return "", err
	}
	return "valid until " + leaf.NotAfter.Format(time.DateOnly), nil
}

func (o *Order) obtain(ctx context.Context, r *engine.Reporter) error {
	c, account := o.Cluster, o.Cluster.Answers.TLS.ACME
	order := acme.Order{
		Names: c.Answers.Cluster.ServedNames(), Email: account.Email,
		Publish: func(ctx context.Context, records []dns.Record) error {
			err := o.Challenges.Publish(ctx, r, slices.SortedFunc(slices.Values(records), func(a, b dns.Record) int { return strings.Compare(a.Name, b.Name) }))
			if err == nil {
				r.Status("the ACME server is checking the records")
			}
			return err
		},
	}
	var err error
	if order.AccountKey, err = readACMEFile(c, state.ACMEAccount(account.Directory), pki.ParseKey); err != nil {
		return err
	}
	if order.AccountKey == nil {
		var keyPEM []byte
		if order.AccountKey, keyPEM, err = pki.NewKey(); err != nil {
			return err
		}
		if err := c.State.WriteFile(state.ACMEAccount(account.Directory), keyPEM); err != nil {
			return err
		}
	} else if old, _ := ordered(c); old != nil && time.Now().Before(old.NotAfter) {
		order.Replaces = old.Certificate
	}
	leaf, err := o.client().Obtain(ctx, order)
	if err != nil {
		return err
	}
	err = c.State.WriteFile(state.ACMECertificate(account.Directory, c.Answers.Cluster.Domain()), leaf.PEM())
	o.obtained = err == nil
	return err
}
