package records

import (
	"fmt"
	"net/netip"
	"testing"

	"snowiz/internal/answers"
)

func TestEveryProviderOfTheAnswersHasADriver(t *testing.T) {
	for _, p := range answers.DNSProviders() {
		d, ok := driverOf(p.Name)
		if writes := p.Name != answers.ProviderManual && p.Name != answers.ProviderNone; ok != writes || ok && d.Title == "" {
			t.Errorf("%s has the driver %q", p.Name, d.Title)
		}
	}
}

func TestTheAPIAndTheIngressHaveTheirOwnAddresses(t *testing.T) {
	w := wanted{
		Needs:  Needs{InternalAPI: true, Apps: []string{"*.apps.c.example"}},
		domain: "c.example", api: netip.MustParseAddr("192.0.2.5"), ingress: netip.MustParseAddr("192.0.2.6"),
	}
	const want = "[api.c.example. IN A 192.0.2.5 api-int.c.example. IN A 192.0.2.5 *.apps.c.example. IN A 192.0.2.6]"
	if lan, local := fmt.Sprint(w.onLAN()), fmt.Sprint(w.local(nil)); lan != want || local != want {
		t.Errorf("on the LAN %s, at the provider %s", lan, local)
	}
}
