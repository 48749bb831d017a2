package lab

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/lab/acme"
	"snowiz/internal/lab/adguard"
	"snowiz/internal/lab/bind"
	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/cloudflare"
	"snowiz/internal/lab/pihole"
	"snowiz/internal/lab/resolver"
	"snowiz/internal/lab/tap"
	"snowiz/internal/lab/world"
)

// createProviders gives a lab its further DNS providers, also one that an earlier release made.
func (l *Lab) createProviders(w *world.World) error {
	tsig := base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	files := map[string]string{
		"pihole-password": rand.Text(), "adguard-password": rand.Text(), "cloudflare-token": rand.Text() + rand.Text(),
		"tsig.key": fmt.Sprintf("key %q {\n\talgorithm hmac-sha256;\n\tsecret %q;\n};", world.TSIGKey, tsig),
	}
	for name, content := range files {
		if err := os.WriteFile(l.path("secrets", name), []byte(content+"\n"), 0o600); err != nil {
			return err
		}
	}
	w.PiHole = world.PiHole{
		PasswordHash: world.Hash(files["pihole-password"]), CNAMEs: []string{},
		Hosts: []string{"192.0.2.21 nas.lab.example nas"}, Lines: []string{"# The printer", "address=/print.lab.example/192.0.2.22"},
	}
	w.AdGuard.PasswordHash, w.Cloudflare.TokenHash = world.Hash(files["adguard-password"]), world.Hash(files["cloudflare-token"])
	return certs.KeysFile(l.settings.Dir).Update(func(k *certs.Keys) error { k.TSIGSecret = tsig; return nil })
}

// provider returns what listens on a TCP port of those providers or of the ACME servers, or nil.
func (l *Lab) provider(host string, port uint16) starter {
	plain := func(name string, service tap.Service) starter {
		return func() (runningServer, error) { return startHTTP(l.tap.Handler(name, service), nil) }
	}
	public := func(name string, service tap.Service, hosts ...string) starter {
		return func() (runningServer, error) {
			pair, err := certs.Issue(certs.Server(hosts...), &l.keys.Root)
			if err != nil {
				return runningServer{}, err
			}
			return l.serveTLS(name, service, pair)()
		}
	}
	switch {
	case host == world.PiHoleAddr && port == 80:
		return plain("pihole", &pihole.Server{Store: l.store, Settings: l.settings})
	case host == world.PiHoleAddr && port == 443:
		return l.serveTLS("pihole", &pihole.Server{Store: l.store, Settings: l.settings}, l.keys.OPNsense) // any that signs itself will do
	case host == world.AdGuardAddr && port == 3000:
		return plain("adguard", &adguard.Server{Store: l.store})
	case host == world.CloudflareAddr && port == 443:
		return public("cloudflare", cloudflare.Server{Store: l.store}, world.CloudflareName)
	case host == world.ACMEAddr && port == 443:
		return public("acme", &acme.Server{Store: l.store, Dir: l.settings.Dir, Root: l.keys.Root}, world.ACMEName, world.ACMEStagingName)
	}
	return nil
}

func (l *Lab) serveDNS(at endpoint) starter {
	return func() (runningServer, error) {
		return startDNS(at.network, map[string]string{world.TSIGKey + ".": l.keys.TSIGSecret}, func(out dns.ResponseWriter, query *dns.Msg) {
			tap.Sleep(context.Background(), l.settings.Latency)
			reply := bind.Refusal(query, out.TsigStatus())
			if reply != nil {
				data, _ := reply.Pack() // WriteMsg would sign it
				_, _ = out.Write(data)
				return
			}
			if reply = l.answerDNS(at.Addr(), query); reply == nil {
				if at.network == "tcp" {
					_ = out.Close()
				}
				return
			}
			if signature := query.IsTsig(); signature != nil {
				reply.SetTsig(signature.Hdr.Name, signature.Algorithm, signature.Fudge, time.Now().Unix())
			}
			_ = out.WriteMsg(reply)
		})
	}
}

// answerDNS returns nil for silence.
func (l *Lab) answerDNS(at netip.Addr, query *dns.Msg) *dns.Msg {
	w, err := l.World()
	switch {
	case err != nil || l.resolverAt(w, at) == nil:
		return nil
	case query.Opcode != dns.OpcodeUpdate:
		// Only plain queries fail, so that the change can still be taken back.
		if l.settings.Fault == world.ResolverDown && resolver.HoldsWildcard(w, at.String()) && query.IsTsig() == nil {
			return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
		}
		return l.resolverAt(w, at).Reply(query)
	case at.String() != world.BINDAddr || len(query.Question) != 1:
		return new(dns.Msg).SetRcode(query, dns.RcodeNotImplemented)
	}
	code := dns.RcodeServerFailure
	update := func() (changed bool) {
		_ = l.Update(func(w *world.World) { code, changed = bind.Update(w, query) })
		return changed
	}
	if len(query.Ns) == 0 { // it only asks
		update()
	} else if !l.tap.Message("bind", "UPDATE", resolver.Canonical(query.Question[0].Name), update) {
		return nil
	}
	return new(dns.Msg).SetRcode(query, code)
}
