package records

import (
	"context"
	"slices"

	"golang.org/x/sync/singleflight"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// ConflictCheck is the name of the check for what is in the way at the local provider.
// The step honours its skipping too, which lets a clash through to the rollback.
const ConflictCheck = "dns-conflict"

// providerChecks returns the checks that log in at a provider. Each local driver
// has one under its own name, which stays known while another provider is in use.
func (d DNS) providerChecks() []engine.Check {
	names := []string{"cluster.name", "cluster.baseDomain"}
	login := []string{"dns.local.url", "dns.local.server", "dns.local.key", "dns.local.secret"}
	local := localReader{d.local, new(singleflight.Group)}
	var checks []engine.Check
	for _, driver := range drivers() {
		if answers.DNSProviderNamed(driver.name).Local {
			checks = append(checks, engine.Check{
				Name: driver.name, Steps: []string{stepid.LocalDNS}, Keys: login,
				NotNeeded: d.local.settings().provider != driver.name, Run: local.check(engine.VerdictStop, (*session).readiness),
			})
		}
	}
	return append(checks, engine.Check{
		Name: ConflictCheck, Steps: []string{stepid.LocalDNS}, Keys: slices.Concat(names, login, []string{"node.address", "dns.local.apps"}),
		NotNeeded: !d.local.settings().enabled(), Run: local.check(engine.VerdictNotChecked, (*session).conflicts),
	}, engine.Check{
		Name: "public-dns", Steps: []string{stepid.PublicDNS}, Keys: slices.Concat(names, []string{"dns.public.key", "dns.public.secret", "dns.public.address"}),
		NotNeeded: !d.public.settings().enabled() || d.public.onlyChallenges(), Run: d.checkPublicZone,
	})
}

// localReader lets the local provider's checks, which run together, share one reading.
type localReader struct {
	scope  scope
	shared *singleflight.Group
}

// check makes a check from a judgement of the provider. One that cannot be read gets the given verdict.
func (l localReader) check(ifUnreadable engine.Verdict, judge func(*session) engine.Outcome) func(context.Context) engine.Outcome {
	return func(ctx context.Context) engine.Outcome {
		settings := l.scope.settings()
		if settings.URL == "" || !settings.complete() {
			return engine.VerdictNotChecked.Say("the login in dns.local is not available or is malformed; `snowiz validate` says which")
		}
		se, err, _ := l.shared.Do("", func() (any, error) { return l.scope.inspect(ctx) })
		switch {
		case err == nil:
			return judge(se.(*session))
		case ctx.Err() != nil:
			return engine.VerdictNotChecked.Say("%s did not answer in time", settings.URL)
		case dns.IsRateLimited(err):
			return engine.VerdictNotChecked.Because(err)
		case ifUnreadable == engine.VerdictNotChecked:
			driver, _ := driverOf(settings.provider)
			return ifUnreadable.Say("%s could not be read", driver.Title)
		}
		return ifUnreadable.Because(err)
	}
}

// conflicts judges what the provider already holds against the wanted records.
func (se *session) conflicts() engine.Outcome {
	if !named(se.scope.cluster) {
		return engine.VerdictNotChecked.Say("the cluster has no name yet")
	}
	clashes := se.clashes()
	if se.scope.awaitsAddress() {
		return clashes // the step judges the values, once it has the address
	}
	ownership := se.ownership()
	switch {
	case clashes.Verdict == engine.VerdictPass:
		return ownership
	case ownership.Verdict == engine.VerdictStop:
		clashes.Text += "; " + ownership.Text
	case !se.plan.Writes():
		clashes.Verdict = engine.VerdictWarn // snowiz has no reason to restart the resolver
	}
	return clashes
}

// canReadPublicZone reports whether the answers have all that it takes to plan the public records.
func (d DNS) canReadPublicZone() bool {
	settings := d.public.settings()
	return named(d.cluster) && settings.enabled() && settings.complete() && d.cluster.Answers.DNS.Public.Address.IsValid()
}

func (d DNS) checkPublicZone(ctx context.Context) engine.Outcome {
	if !d.canReadPublicZone() {
		return engine.VerdictNotChecked.Say("the login or the address in dns.public is not available or is malformed; `snowiz validate` says which")
	}
	se, err := d.public.inspect(ctx)
	if err != nil {
		return unreadable(ctx, err)
	}
	return se.firstWarning(se.conflicts())
}

// unreadable is the outcome of a public zone that could not be read.
func unreadable(ctx context.Context, err error) engine.Outcome {
	if ctx.Err() != nil || dns.IsRateLimited(err) {
		return engine.VerdictNotChecked.Because(err)
	}
	return engine.VerdictStop.Because(err)
}
