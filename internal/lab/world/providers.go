package world

import (
	"cmp"
	"time"
)

// Where the further DNS providers and the ACME servers are.
const (
	PiHoleAddr     = "192.0.2.11"
	AdGuardAddr    = "192.0.2.12"
	BINDAddr       = "192.0.2.13"
	CloudflareAddr = "198.51.100.30"
	ACMEAddr       = "198.51.100.40"

	CloudflareName  = "api.cloudflare.com"
	ACMEName        = "acme-v02.api.letsencrypt.org"
	ACMEStagingName = "acme-staging-v02.api.letsencrypt.org"

	AdGuardUser = "admin"
	TSIGKey     = "snowiz"
)

// Further tables of records.
const (
	Rewrite    RecordKind = "adguard"    // Host is the rule's whole domain, and Value its answer
	Cloudflare RecordKind = "cloudflare" // Domain is the zone
	BIND       RecordKind = "bind"       // Domain is the zone
)

// Zones returns the zones that a provider other than DNS Made Easy holds. Each has the lab's domain, and one of its own.
func Zones(provider RecordKind) []string {
	return map[RecordKind][]string{Cloudflare: {Domain, "example.org"}, BIND: {Domain, "example.com"}}[provider]
}

// Servers returns the name servers of such a provider.
func Servers(provider RecordKind) []NameServer {
	return map[RecordKind][]NameServer{
		Cloudflare: {{"ada.ns.cloudflare.com", "198.51.100.55"}, {"bob.ns.cloudflare.com", "198.51.100.56"}},
		BIND:       {{"ns.example.com", BINDAddr}},
	}[provider]
}

// DelegatedTo returns the provider whose servers the internet asks for a zone.
func (w *World) DelegatedTo(zone string) RecordKind {
	return cmp.Or(w.Network.Registrar[zone], map[string]RecordKind{"example.org": Cloudflare, "example.com": BIND}[zone], Public)
}

// PiHole is a Pi-hole 6.
type PiHole struct {
	PasswordHash string `json:"passwordHash"`
	// AppPassword makes that an application password, which may write only with AppSudo.
	AppPassword bool `json:"appPassword,omitempty"`
	AppSudo     bool `json:"appSudo,omitempty"`
	ReadOnly    bool `json:"readOnly,omitempty"`

	Hosts  []string `json:"hosts"`
	Lines  []string `json:"dnsmasqLines"`
	CNAMEs []string `json:"cnameRecords"`
	// Earlier holds the lines that are served until the restart that follows their change, which lasts from Stops to Starts.
	Earlier []string  `json:"earlier,omitempty"`
	Stops   time.Time `json:"stops,omitzero"`
	Starts  time.Time `json:"starts,omitzero"`
}

// Restarting reports whether neither its DNS nor its API answers now.
func (p PiHole) Restarting() bool { return time.Now().After(p.Stops) && time.Now().Before(p.Starts) }

// AdGuard is an AdGuard Home.
type AdGuard struct {
	PasswordHash string `json:"passwordHash"`
	FilteringOff bool   `json:"filteringOff,omitempty"`
}

// CloudflareAccount is the account at Cloudflare.
type CloudflareAccount struct {
	TokenHash string `json:"tokenHash"`
	ReadOnly  bool   `json:"readOnly,omitempty"`
	Limited   bool   `json:"limited,omitempty"` // every request gets 429
}

// NamedConf is what the BIND server allows its one key.
type NamedConf struct {
	// Grant is the domain at and below which the key may write. Empty is everywhere.
	Grant string `json:"grant,omitempty"`
}
