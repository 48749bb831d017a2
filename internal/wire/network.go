// Package wire owns how snowiz reaches other machines: the one dialer, TLS
// trust, time limits, and which failures are worth another try.
package wire

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/engine"
)

// Dialer opens every connection, those of DNS queries included.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Network is the workstation's view of the network.
type Network struct {
	Dial       Dialer
	LookupHost func(ctx context.Context, name string) ([]netip.Addr, error) // the workstation's own resolver
	LocalAddrs func() []netip.Addr
	// SearchDomains returns the domains that the workstation tries for short names; nil is none.
	SearchDomains func() []string
	Proxy         func(*http.Request) (*url.URL, error) // for services on the internet; nil is none
	Roots         *x509.CertPool                        // nil is the system's CAs
	Timeout       time.Duration                         // how long a server may stay silent
	Pause         time.Duration                         // before the first retry of a read
}

// System returns the real network.
func System() Network {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	return Network{
		Dial: dialer.DialContext,
		LookupHost: func(ctx context.Context, name string) ([]netip.Addr, error) {
			addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
			for i := range addrs {
				addrs[i] = addrs[i].Unmap()
			}
			return addrs, err
		},
		LocalAddrs:    localAddrs,
		SearchDomains: searchDomains,
		Proxy:         http.ProxyFromEnvironment,
		Timeout:       45 * time.Second, // Proxmox itself waits 30 s for another node
		Pause:         250 * time.Millisecond,
	}
}

func localAddrs() []netip.Addr {
	all, _ := net.InterfaceAddrs()
	var addrs []netip.Addr
	for _, a := range all {
		if p, err := netip.ParsePrefix(a.String()); err == nil && p.Addr().IsGlobalUnicast() {
			addrs = append(addrs, p.Addr())
		}
	}
	return addrs
}

func searchDomains() []string {
	config, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		return nil
	}
	return config.Search
}

// Direct returns the network without its proxy, for machines on the LAN.
func (n Network) Direct() Network {
	n.Proxy = nil
	return n
}

// At returns a network on which every connection goes to addr, whatever the
// host's name. TLS is still verified against that name.
func (n Network) At(addr netip.Addr) Network {
	dial := n.Dial
	n.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		return dial(ctx, network, net.JoinHostPort(addr.String(), port))
	}
	return n.Direct()
}

// Read runs one read-only request under the time limit, again and again while
// it fails with a Transient error, up to four times.
func (n Network) Read(ctx context.Context, read func(context.Context) error) error {
	return engine.Retry(ctx, engine.Poll{Every: 16 * n.Pause, Tries: 4}, func(ctx context.Context) error {
		return n.Once(ctx, read)
	})
}

// Once runs one request under the time limit. Writes use it: they are never
// resent before their effect has been observed.
func (n Network) Once(ctx context.Context, request func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, n.Timeout)
	defer cancel()
	err := request(limited)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return engine.Transient(engine.Failed("%w (no answer in %s)", err, n.Timeout))
	}
	return err
}

// Explain describes an error from an HTTP round trip or from reading its body, and
// marks it Transient unless it is about trust or a name that does not exist.
func Explain(err error) error {
	if outer, ok := errors.AsType[*url.Error](err); ok {
		err = outer.Err // the caller names the request
	}
	if _, ok := errors.AsType[*UntrustedError](err); ok || err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound {
		return engine.Failed("the name %s does not resolve on this workstation", dns.Name).WithHint("check the spelling, or use its address")
	}
	return engine.Transient(err)
}

// Presence is what a TCP probe learnt of a host.
type Presence int

// A refusal proves that a host is there, as surely as an open port does.
const (
	Silent Presence = iota
	Refuses
	Listens
)

// Probe tries one TCP connection, for at most the given time.
func (n Network) Probe(ctx context.Context, target netip.AddrPort, limit time.Duration) Presence {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	conn, err := n.Dial(ctx, "tcp", target.String())
	switch {
	case err == nil:
		_ = conn.Close()
		return Listens
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refuses
	}
	return Silent
}
