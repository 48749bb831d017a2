package rfc2136

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	miekg "github.com/miekg/dns"

	"snowiz/internal/dns"
	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// client exchanges signed messages with one server. Queries are signed too, since a server may choose its view by the key.
type client struct {
	config  dns.Config
	server  netip.AddrPort
	section string // of the answers
}

// ask sends a message that changes nothing, again after a Transient error.
func (c client) ask(ctx context.Context, m *miekg.Msg) (reply *miekg.Msg, err error) {
	err = c.config.Net.Read(ctx, func(ctx context.Context) error {
		reply, err = c.exchange(ctx, m.Copy())
		return err
	})
	return reply, err
}

func (c client) send(ctx context.Context, m *miekg.Msg) (reply *miekg.Msg, err error) {
	err = c.config.Net.Once(ctx, func(ctx context.Context) error {
		reply, err = c.exchange(ctx, m)
		return err
	})
	return reply, err
}

// exchange returns any reply that is not about the key or the server's health.
func (c client) exchange(ctx context.Context, m *miekg.Msg) (*miekg.Msg, error) {
	const fudge = 300 // seconds by which the clocks may differ
	conn, err := c.config.Net.Dial(ctx, "tcp", c.server.String())
	if err != nil {
		return nil, engine.Failed("reach the DNS server %s: %w", c.server, wire.Explain(err)).WithHint("check %s.server, and that it takes TCP from this workstation", c.section)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	key := miekg.CanonicalName(c.config.Key.Reveal())
	signer := miekg.Client{Timeout: c.config.Net.Timeout, TsigSecret: map[string]string{key: c.config.Secret.Reveal()}}
	reply, _, err := signer.ExchangeWithConnContext(ctx, m.SetTsig(key, miekg.Fqdn(c.config.Algorithm), fudge, time.Now().Unix()), &miekg.Conn{Conn: conn})
	switch {
	case reply != nil && reply.Rcode == miekg.RcodeNotAuth: // the library has one error for every cause of this
		return reply, c.explainKey(reply)
	case errors.Is(err, miekg.ErrSig), errors.Is(err, miekg.ErrTime):
		return nil, engine.Failed("the reply of %s is not signed with the key: %w", c.server, err)
	case err != nil:
		return nil, engine.Transient(fmt.Errorf("ask the DNS server %s: %w", c.server, err))
	case reply.Rcode == miekg.RcodeServerFailure:
		return nil, engine.Transient(engine.Failed("the DNS server %s has failed", c.server).WithHint("its log says why; it may be unable to write the zone's journal"))
	}
	return reply, nil
}

// explainKey returns nil if the key is not what a NOTAUTH is about.
func (c client) explainKey(reply *miekg.Msg) error {
	signature := reply.IsTsig()
	switch {
	case signature == nil || signature.Error == miekg.RcodeSuccess:
		return nil
	case signature.Error == miekg.RcodeBadKey:
		return engine.Failed("%s knows no key %q of the algorithm %s", c.server, c.config.Key.Reveal(), c.config.Algorithm).WithHint("check %s.key and %[1]s.algorithm", c.section)
	case signature.Error == miekg.RcodeBadTime:
		return engine.Failed("the clocks of %s and this workstation are over five minutes apart", c.server).WithHint("set the one that is wrong")
	}
	return engine.Failed("%s has another secret for the key %q", c.server, c.config.Key.Reveal()).WithHint("check %s.secret, or the key file in %[1]s.key", c.section)
}

// zoneOf returns the server's zone that holds a name, or "".
func (c client) zoneOf(ctx context.Context, name string) (string, error) {
	reply, err := c.ask(ctx, question(name, miekg.TypeSOA))
	if err != nil || !reply.Authoritative {
		return "", err
	}
	for _, rr := range append(reply.Answer, reply.Ns...) {
		if zone := dns.Canonical(rr.Header().Name); rr.Header().Rrtype == miekg.TypeSOA && (zone == name || dns.Below(name, zone)) {
			return zone, nil
		}
	}
	return "", nil
}

func question(name string, kind uint16) *miekg.Msg {
	m := new(miekg.Msg).SetQuestion(miekg.Fqdn(name), kind)
	m.RecursionDesired = false
	return m
}
