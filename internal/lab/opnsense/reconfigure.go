package opnsense

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/world"
)

const defaultTTL = 3600

// realInstall is the length that the lab's install time stands for.
const realInstall = 45 * time.Minute

// Reconfigure restarts Unbound on every saved row, whoever saved it.
func (s *Server) Reconfigure(w *world.World) {
	o := &w.OPNsense
	o.Unbound = render(w)
	switch {
	case o.Disabled:
	case s.Restart != nil:
		o.Unbound.Running = s.Restart(resolver.Config(*o))
	default:
		ours := slices.ContainsFunc(w.Records, func(r *world.Record) bool { return r.InUnbound() && !r.Foreign })
		o.Unbound.Running = resolver.Starts(o.Unbound) && (s.Fault != world.UnboundDown || !ours)
	}
	if o.StartDelay > 0 {
		scale := min(max(float64(s.InstallTime)/float64(realInstall), 0.1), 1)
		o.Unbound.Ready = time.Now().Add(time.Duration(scale * float64(o.StartDelay)))
	}
}

func render(w *world.World) world.Unbound {
	var u world.Unbound
	add := func(rr world.RR, ptr bool) {
		rr.TTL = cmp.Or(rr.TTL, defaultTTL)
		u.Data = append(u.Data, rr)
		// The first plain row for an address gets its PTR record.
		reverse, err := dns.ReverseAddr(rr.Value)
		reverse = resolver.Canonical(reverse)
		if ptr && err == nil && !slices.ContainsFunc(u.Data, func(rr world.RR) bool { return rr.Name == reverse }) {
			u.Data = append(u.Data, world.RR{Name: reverse, Type: "PTR", Value: rr.Name + ".", TTL: rr.TTL})
		}
	}
	add(world.RR{Name: world.FirewallName, Type: "A", Value: world.FirewallAddr}, true)
	for _, mapping := range w.OPNsense.Mappings {
		add(mapping, true)
	}
	for _, r := range w.Records {
		source := r
		if r.Kind == world.Alias {
			source = w.Record(world.Override, r.Parent)
		}
		switch {
		case !r.InUnbound() || r.Disabled || source == nil || source.Disabled || source.Value == "":
			continue
		case r.Kind == world.Forward:
			u.Forwards = append(u.Forwards, world.RR{Name: strings.ToLower(r.Domain), Value: strings.TrimSuffix(r.Value+"@"+r.Port, "@")})
			continue
		}
		// An alias takes whatever it leaves empty from its parent.
		row := world.Record{Host: cmp.Or(r.Host, source.Host), Domain: strings.ToLower(cmp.Or(r.Domain, source.Domain))}
		wild := row.Host == "*"
		if wild && (source.Type == "A" || source.Type == "AAAA") {
			if !slices.Contains(u.Redirects, row.Domain) {
				u.Redirects = append(u.Redirects, row.Domain)
			}
			add(world.RR{Name: row.Domain, Type: source.Type, Value: source.Value, TTL: source.TTL}, false)
		} else { // in any other type, "*" is a label like the rest
			add(world.RR{Name: row.Name(), Type: source.Type, Value: source.Value, TTL: source.TTL}, r == source && !r.NoPTR)
		}
		// Up to 25.1.10 a wildcard gets its comment too. That lies below the top of its zone.
		comment := cmp.Or(r.Description, source.Description)
		if w.OPNsense.TXTComments && comment != "" && (!wild || !world.Version(w.OPNsense.Version).AtLeast(25, 1, 11)) {
			add(world.RR{Name: row.Name(), Type: "TXT", Value: strconv.Quote(comment)}, false)
		}
	}
	return u
}
