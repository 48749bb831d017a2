// Package dns owns the cluster's DNS records: what they are, which of a
// provider's rows are ours to change, and whether real queries return them.
// Each subpackage is one provider, and exports a Driver.
package dns

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// The types of record that snowiz acts on. A provider may list others.
const (
	A     = "A"
	AAAA  = "AAAA"
	CNAME = "CNAME"
	NS    = "NS"
	TXT   = "TXT"
	// ANAME and HTTPRed are types of DNS Made Easy's, which it serves as address records.
	ANAME   = "ANAME"
	HTTPRed = "HTTPRED"
	// Forward is a resolver's rule to pass the queries for a domain on to an address.
	Forward = "forward"
)

// Record is one value of a name. Records of the same name and type form a set.
type Record struct {
	Name  string // in full and in lower case, with no final dot; a wildcard starts with "*."
	Type  string
	Value string // as CanonicalValue spells it
	TTL   int    // 0 leaves it to the provider
}

// Address returns the A or AAAA record that points name at addr.
func Address(name string, addr netip.Addr) Record {
	if addr.Is6() {
		return Record{Name: name, Type: AAAA, Value: addr.String()}
	}
	return Record{Name: name, Type: A, Value: addr.String()}
}

// String returns the record as a line of a zone file.
func (r Record) String() string { return fmt.Sprintf("%s. IN %s %s", r.Name, r.Type, r.Value) }

// Label names the record within a sentence.
func (r Record) Label() string {
	if r.Type == Forward {
		return "the forward of " + r.Name
	}
	return r.Name
}

// Wildcard returns the domain below which the record answers for every name.
func (r Record) Wildcard() (domain string, ok bool) { return strings.CutPrefix(r.Name, "*.") }

// IsAddress reports whether the record is of type A or AAAA.
func (r Record) IsAddress() bool { return r.Type == A || r.Type == AAAA }

// SameSet reports whether two records have the same name and type.
func (r Record) SameSet(other Record) bool { return r.Name == other.Name && r.Type == other.Type }

// shared reports whether other people's values may stand beside ours in the record's
// set. A client picks any one of a name's addresses, but reads all of its TXT values.
func (r Record) shared() bool { return r.Type == TXT }

// Values returns the values that the records give to the name and type of set.
func Values(records []Record, set Record) []string {
	var values []string
	for _, r := range records {
		if r.SameSet(set) && !slices.Contains(values, r.Value) {
			values = append(values, r.Value)
		}
	}
	return values
}

// Row is a record as a provider holds it.
type Row struct {
	Record
	ID       string
	Disabled bool
	// Description is the row's comment, at a provider that has them.
	Description string
	// Fixed is set on a row that snowiz cannot change, and says what it is: "an alias of x".
	Fixed string
	// Caution says what else a change of the row affects.
	Caution string
	// Aliased rows have aliases, which the provider deletes with them. snowiz makes none.
	Aliased bool
	// Guarded rows may be changed by the provider itself, as with failover. Even one of ours is changed only with consent.
	Guarded bool
	// Masked rows are not served with their value, as when the provider proxies them.
	Masked bool
}

// ErrExists means that a provider refused to create a record because it has the same one.
var ErrExists = errors.New("the record exists already")

// Provider holds records. None of its writes is sent twice: after a Transient
// error the caller lists again.
type Provider interface {
	// List returns every row, other people's too.
	List(ctx context.Context) ([]Row, error)
	// Create adds a row and returns its ID. A provider that lets the caller choose
	// takes the proposed UUID, which makes a repeat harmless.
	Create(ctx context.Context, record Record, proposedID string) (id string, err error)
	// Update gives a listed row a new value and TTL, and keeps its other settings.
	Update(ctx context.Context, row Row) error
	// Delete removes a listed row. Absent is success.
	Delete(ctx context.Context, row Row) error
}

// Canonical returns a name or an address in the spelling that a Record uses.
func Canonical(text string) string {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.String()
	}
	return strings.ToLower(strings.Trim(text, ". "))
}

// CanonicalValue returns a record's value in the spelling that a Record uses.
// Unlike a name or an address, a TXT value keeps its case, its dots and its quotes.
func CanonicalValue(recordType, value string) string {
	if recordType == TXT {
		return canonicalText(value)
	}
	return Canonical(value)
}

// Join returns the full name of a host in a domain. Either may be empty.
func Join(host, domain string) string { return Canonical(Canonical(host) + "." + domain) }

// Below reports whether name lies under domain, and is not the domain itself.
func Below(name, domain string) bool { return strings.HasSuffix(name, "."+domain) }
