package state

import (
	"net/netip"
	"slices"
)

// DNS is what snowiz wrote, or set out to write, at the DNS providers.
type DNS struct {
	// Books has one entry for each place that holds records of ours. That is more
	// than the answers name when a provider was switched off or moved.
	Books []DNSBook `json:"books,omitempty"`
}

// DNSBook accounts for our records on one firewall or in one zone.
type DNSBook struct {
	Provider string `json:"provider" state:"key"`
	URL      string `json:"url" state:"key"`
	Zone     string `json:"zone,omitempty"`
	ZoneID   int64  `json:"zoneID,omitempty" state:"key"`

	// How to reach a firewall while its resolver is down, or once the answers no longer name it.
	Address     netip.Addr `json:"address,omitzero"`
	Fingerprint string     `json:"fingerprint,omitempty"`
	CA          []byte     `json:"ca,omitempty"`

	Servers    []netip.AddrPort `json:"servers,omitempty"` // they answer for the records
	Claims     []DNSClaim       `json:"claims,omitempty"`
	Unverified *ResolverChange  `json:"unverified,omitempty"`
	// Abandoned records that the answers name another place, and that this one could not be cleared.
	Abandoned bool `json:"abandoned,omitempty"`
}

// DNSClaim is the saved form of dns.Claim, which explains the fields.
type DNSClaim struct {
	Name        string `json:"name" state:"key"`
	Type        string `json:"type" state:"key"`
	Value       string `json:"value"`
	TTL         int    `json:"ttl,omitempty"`
	ID          string `json:"id,omitempty"`
	Pending     bool   `json:"pending,omitempty"`
	Earlier     string `json:"earlier,omitempty"`
	Original    string `json:"original,omitempty"`
	OriginalTTL int    `json:"originalTTL,omitempty"`
}

// ResolverChange is how a firewall's resolver stood before a change. It is saved
// before the first write, and dropped once the resolver is known to have survived.
type ResolverChange struct {
	Running bool `json:"running"`
	// Worked holds the names whose query got a reply, and whether that had an address.
	Worked map[string]bool `json:"worked,omitempty"`
	// Before holds our records as they were, which is what a rollback returns to.
	Before []DNSClaim `json:"before,omitempty"`
}

// IsZero reports whether no record is accounted for.
func (d DNS) IsZero() bool { return len(d.Books) == 0 }

// Of returns the books of one provider.
func (d DNS) Of(provider string) []DNSBook {
	return slices.DeleteFunc(slices.Clone(d.Books), func(b DNSBook) bool { return b.Provider != provider })
}

// Put stores a book, or drops it if it accounts for nothing.
func (d *DNS) Put(book DNSBook) {
	d.Drop(book)
	if len(book.Claims) > 0 || book.Unverified != nil {
		d.Books = append(d.Books, book)
	}
}

// Drop forgets the book of the same place.
func (d *DNS) Drop(book DNSBook) {
	if d.Books = slices.DeleteFunc(d.Books, book.SamePlace); len(d.Books) == 0 {
		d.Books = nil
	}
}

// SamePlace reports whether two books are about the same firewall or zone.
func (b DNSBook) SamePlace(other DNSBook) bool {
	return b.Provider == other.Provider && b.URL == other.URL && b.ZoneID == other.ZoneID
}
