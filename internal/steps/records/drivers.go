package records

import (
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/dns/adguard"
	"snowiz/internal/dns/cloudflare"
	"snowiz/internal/dns/dnsmadeeasy"
	"snowiz/internal/dns/opnsense"
	"snowiz/internal/dns/pihole"
	"snowiz/internal/dns/rfc2136"
)

// driver is one row of the table of providers.
type driver struct {
	// name is the value of dns.local.provider or dns.public.provider, and is saved in the state.
	name string
	dns.Driver
}

// drivers is the table of providers, local and public.
func drivers() []driver {
	return []driver{
		{answers.ProviderOPNsense, opnsense.Driver()},
		{answers.ProviderPiHole, pihole.Driver()},
		{answers.ProviderAdGuard, adguard.Driver()},
		{answers.ProviderRFC2136, rfc2136.Driver()},
		{answers.ProviderDNSMadeEasy, dnsmadeeasy.Driver()},
		{answers.ProviderCloudflare, cloudflare.Driver()},
	}
}

// driverOf returns a provider's driver. Manual and none have no driver, and
// neither has a provider that a later release wrote to the state.
func driverOf(provider string) (driver, bool) {
	table := drivers()
	if i := slices.IndexFunc(table, func(d driver) bool { return d.name == provider }); i >= 0 {
		return table[i], true
	}
	return driver{}, false
}
