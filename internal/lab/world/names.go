package world

import (
	"net/netip"
	"strings"
	"time"
)

// The lab's fixed names and addresses. All addresses are reserved for documentation, and none is ever dialled.
const (
	Domain = "lab.example"
	LAN    = "192.0.2.0/24"

	FirewallName = "gate." + Domain
	ProxmoxName  = "pve." + Domain
	RegistryName = "registry." + Domain // a mirror of the release images that needs no login
	DMEName      = "api.dnsmadeeasy.com"

	FirewallAddr    = "192.0.2.1"
	ProxmoxAddr     = "192.0.2.10"
	RegistryAddr    = "192.0.2.20"
	WorkstationAddr = "192.0.2.100"
	WebAddr         = "198.51.100.10" // every download site and quay.io
	DMEAddr         = "198.51.100.20"
	PublicAddr      = "203.0.113.7"
)

// WebNames returns the host names served at WebAddr.
func WebNames() []string {
	return []string{
		"mirror.openshift.com", "github.com", "api.github.com", "release-assets.githubusercontent.com",
		"quay.io", "cdn01.quay.io", "cloud.debian.org", "dl.k8s.io",
	}
}

// NameServer is one of DNS Made Easy's authoritative servers.
type NameServer struct{ Name, Addr string }

// NameServers returns the servers of every zone at DNS Made Easy.
func NameServers() []NameServer {
	return []NameServer{{"ns0.dnsmadeeasy.com", "198.51.100.53"}, {"ns1.dnsmadeeasy.com", "198.51.100.54"}}
}

// Network is the LAN and the internet beyond it.
type Network struct {
	// Live lists further hosts that are up, with only their SSH port open.
	Live []netip.Addr `json:"live"`
	// PublicResolvers are recursive resolvers that know nothing of the LAN.
	PublicResolvers []netip.Addr `json:"publicResolvers"`
	// Upstream holds public records beyond those at DNS Made Easy. Names may start with "*.".
	Upstream []RR `json:"upstream,omitempty"`
	// Registrar moves a zone to another provider's servers: see DelegatedTo.
	Registrar map[string]RecordKind `json:"registrar,omitempty"`
	// Leases maps a lower-case MAC to its DHCP address. Any other MAC gets the image's rendezvous address.
	Leases map[string]netip.Addr `json:"leases,omitempty"`
	// DHCPSearch holds the search domains that DHCP hands out, to the workstation too.
	DHCPSearch []string `json:"dhcpSearch,omitempty"`
	// Workstation holds the addresses of the machine that snowiz runs on.
	Workstation []netip.Addr `json:"workstation"`
	// Glibc is the version of that machine's C library, if it is not a current one.
	Glibc string `json:"glibc,omitempty"`
}

// RR is a record as a DNS server holds it. Name is lower case, with no final dot.
type RR struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
	TTL   int    `json:"ttl,omitempty"`
}

// RecordKind says which table a Record is in.
type RecordKind string

// The tables of records.
const (
	Override RecordKind = "override" // OPNsense host override
	Alias    RecordKind = "alias"    // another name for the override that is its Parent
	Forward  RecordKind = "forward"  // OPNsense query forward; Value is the server
	Public   RecordKind = "dme"      // DNS Made Easy; Domain is the zone
)

// Record is a saved row at a DNS provider.
type Record struct {
	Kind   RecordKind `json:"kind"`
	ID     string     `json:"id"` // a UUID, or a number at DNS Made Easy
	Host   string     `json:"host"`
	Domain string     `json:"domain"`
	Type   string     `json:"type,omitempty"`
	Value  string     `json:"value,omitempty"`
	TTL    int        `json:"ttl,omitempty"`

	Description string `json:"description,omitempty"`
	Disabled    bool   `json:"disabled,omitempty"`
	NoPTR       bool   `json:"noPTR,omitempty"`
	Parent      string `json:"parent,omitempty"`
	Port        string `json:"port,omitempty"`

	Proxied    bool `json:"proxied,omitempty"`
	Failover   bool `json:"failover,omitempty"`
	Monitor    bool `json:"monitor,omitempty"`
	DynamicDNS bool `json:"dynamicDns,omitempty"`

	Foreign bool `json:"foreign,omitempty"`
}

// InUnbound reports whether the row is in one of the firewall's tables.
func (r *Record) InUnbound() bool { return r.Kind == Override || r.Kind == Alias || r.Kind == Forward }

// Name returns the record's whole name, in lower case.
func (r *Record) Name() string {
	return strings.ToLower(strings.Trim(r.Host+"."+r.Domain, "."))
}

// Record returns the row of that kind and ID, or nil.
func (w *World) Record(kind RecordKind, id string) *Record {
	return find(w.Records, func(r *Record) bool { return r.Kind == kind && r.ID == id })
}

// OPNsense is the firewall.
type OPNsense struct {
	Version    string   `json:"version"`
	KeyHash    string   `json:"keyHash"` // of "key:secret"
	Privileges []string `json:"privileges"`
	ReadOnly   bool     `json:"readOnly,omitempty"`
	// Disabled is Unbound's switch in the settings. Like the rows, it counts from the next reconfigure.
	Disabled bool `json:"disabled,omitempty"`
	// RebindProtection strips private addresses from upstream answers. The lab's LAN counts as private.
	RebindProtection bool `json:"rebindProtection,omitempty"`
	// TXTComments is the setting "TXT Comment Support", which serves each description as a TXT record.
	TXTComments bool `json:"txtComments,omitempty"`
	// StartDelay is how long Unbound is still starting, in the background, after a reconfigure has answered.
	// It is a real firewall's time, which the lab shortens with the install, to no less than a tenth.
	StartDelay time.Duration `json:"startDelay,omitempty"`
	// Mappings are registered static DHCP mappings: local data that is in no table of the Unbound API.
	Mappings []RR    `json:"mappings,omitempty"`
	Unbound  Unbound `json:"unbound"`
}

// Unbound is the firewall's resolver, as of the last reconfigure.
type Unbound struct {
	Running   bool     `json:"running"`
	Redirects []string `json:"redirects,omitempty"` // wildcard domains
	Data      []RR     `json:"data"`
	Forwards  []RR     `json:"forwards,omitempty"` // Name is the domain, Value the server
	// Ready is when a slow start ends.
	Ready time.Time `json:"ready,omitzero"`
}

// Up reports whether Unbound runs and has finished starting.
func (u Unbound) Up() bool { return u.Running && !time.Now().Before(u.Ready) }

// DME is the account at DNS Made Easy.
type DME struct {
	KeyHash  string        `json:"keyHash"`
	Zones    []Zone        `json:"zones"`
	NextID   int           `json:"nextID"`
	PageSize int           `json:"pageSize"`
	Skew     time.Duration `json:"skew,omitempty"` // of its clock against the workstation's
	Limit    int           `json:"limit"`          // requests in a Window
	Window   time.Duration `json:"window"`
}

// Zone is a managed domain.
type Zone struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	// Elsewhere means that the registrar delegates it to other servers.
	Elsewhere bool `json:"elsewhere,omitempty"`
	// Vanity holds the account's own names for the service's servers. The registrar then has these.
	Vanity []string `json:"vanity,omitempty"`
}
