package opnsense

import (
	"fmt"
	"slices"

	"snowiz/internal/dns"
)

// redirect is the type of local zone that a wildcard becomes. Its one record sits
// at the zone's top, and any other name in it keeps Unbound from starting.
const redirect = "redirect"

// entry is a record that Unbound would load, and where it comes from.
type entry struct {
	dns.Record
	origin string
}

func (e entry) String() string { return fmt.Sprintf("%s (%s)", e.Name, e.origin) }

// owner returns the name under which Unbound holds the entry. Only an address makes
// a redirect zone: in a row of another type, "*" is a label like any other.
func (e entry) owner() string {
	if domain, wild := e.Wildcard(); wild && e.IsAddress() {
		return domain
	}
	return e.Name
}

// Clashes lists what would stop Unbound, or make its answers wrong, if it were
// restarted with the wanted records in place of the claimed ones. The API checks
// none of this. A saved row under a wanted name is left to dns.Compare.
func (r Snapshot) Clashes(wanted []dns.Record, claims []dns.Claim) []string {
	others := r.others(wanted, claims)
	all := slices.Clone(others)
	var clashes []string
	for _, want := range wanted {
		ours := entry{want, "needed by the cluster"}
		if want.Type != dns.Forward {
			all = append(all, ours)
		}
		for _, other := range others {
			wild := other.owner() != other.Name
			// A wildcard wins over a forward; two entries at one name are both served.
			competes := other.Type == want.Type || want.Type == dns.Forward && wild
			if competes && other.owner() == ours.owner() && want.Value != "" && !slices.Contains(dns.Values(wanted, want), other.Value) {
				clashes = append(clashes, fmt.Sprintf("%s would answer for %s with %s, not %s", other, want.Name, other.Value, want.Value))
			}
		}
	}
	wildcards := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return e.owner() == e.Name })
	for _, e := range all {
		for _, w := range wildcards {
			if dns.Below(e.owner(), w.owner()) && !r.inCloserZone(e.owner(), w.owner(), wildcards) {
				clashes = append(clashes, fmt.Sprintf("%s lies below the wildcard %s, and Unbound does not start with both", e, w))
			}
		}
	}
	slices.Sort(clashes)
	return slices.Compact(clashes)
}

// others returns what Unbound would load beside the wanted records.
func (r Snapshot) others(wanted []dns.Record, claims []dns.Claim) []entry {
	type key struct{ name, kind string }
	replaced, known := map[key]bool{}, map[key]bool{}
	for _, want := range wanted {
		replaced[key{want.Name, want.Type}] = true
	}
	for _, claim := range claims {
		known[key{claim.Name, claim.Type}], known[key{claim.Name, dns.TXT}] = true, true
		if !claim.Borrowed() {
			replaced[key{claim.Name, claim.Type}] = true
		}
	}
	var others []entry
	for _, row := range r.Rows {
		if row.Disabled || row.Type == dns.Forward {
			continue
		}
		// A row's description may be served as a TXT record of the same name.
		known[key{row.Name, row.Type}], known[key{row.Name, dns.TXT}] = true, true
		switch {
		case replaced[key{row.Name, row.Type}]:
		case row.Fixed != "":
			others = append(others, entry{row.Record, row.Fixed})
		case !row.IsAddress():
			others = append(others, entry{row.Record, "a host override of type " + row.Type})
		default:
			others = append(others, entry{row.Record, "a host override"})
		}
	}
	for _, record := range r.Served {
		// A plain row at the top of a wildcard's zone is served as part of that wildcard.
		top, _ := record.Wildcard()
		if !known[key{record.Name, record.Type}] && !known[key{top, record.Type}] {
			others = append(others, entry{record, "served, but in no override: a DHCP name, or an edit that was not applied"})
		}
	}
	return others
}

// inCloserZone reports whether name belongs to a zone closer than the wildcard's.
// Unbound makes up a transparent zone for a name that is in no other, so such a
// zone counts only if it exists beside the wildcard already.
func (r Snapshot) inCloserZone(name, domain string, wildcards []entry) bool {
	closer := func(top string) bool { return dns.Below(top, domain) && (name == top || dns.Below(name, top)) }
	running := slices.Contains(r.zones, zone{domain, redirect})
	return slices.ContainsFunc(wildcards, func(w entry) bool { return closer(w.owner()) }) ||
		slices.ContainsFunc(r.zones, func(z zone) bool { return z.Type != redirect && (running || z.Type != "transparent") && closer(z.Zone) })
}
