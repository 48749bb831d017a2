//go:build integration

package integration

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"snowiz/internal/lab/world"
	"snowiz/test/rig"
)

// servesTheCluster starts a real server with some settings, and asks it for the cluster's names.
// It has nobody else to ask, so a query that it would send upstream is refused or fails.
func servesTheCluster(t *testing.T, dir, port, program string, args ...string) {
	t.Helper()
	cp := &controlPlane{dir: dir}
	cp.start(t, program, args...)
	server := net.JoinHostPort("127.0.0.1", port)
	cp.await(t, func(ctx context.Context) error {
		_, err := dns.ExchangeContext(ctx, new(dns.Msg).SetQuestion("api.sno.lab.example.", dns.TypeA), server)
		return err
	})
	for _, name := range []string{"api", "api-int", "console.apps", "a.b.apps"} {
		if have := askServer(t, server, name+".sno.lab.example", dns.TypeA); have != "192.0.2.50" {
			t.Errorf("%s answers %s with %q", program, name, have)
		}
	}
	if have := askServer(t, server, "console.apps.sno.lab.example", dns.TypeAAAA); have != "" {
		t.Errorf("%s answers for another type under apps with %q", program, have)
	}
	if have := askServer(t, server, "made-up.sno.lab.example", dns.TypeA); strings.Contains(have, "192.") {
		t.Errorf("%s answers a made-up name with %q", program, have)
	}
}

func TestRealServersTakeSnowizsLines(t *testing.T) {
	rig.Build(t)
	r := rig.New(t)
	r.UseDNS("dns.local", "pihole")
	r.Install("--only=local-dns").Exits(0)
	paste := func(format string) string { return r.Run("dns", "--format="+format).Exits(0).Stdout }
	with := func(name string, files map[string]string, test func(t *testing.T, dir, port string)) {
		t.Run(name, func(t *testing.T) {
			dir, port := t.TempDir(), unusedPorts(t, 1)[0]
			for file, text := range files {
				noError(t, os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(text, "PORT", port)), 0o600))
			}
			test(t, dir, port)
		})
	}
	dnsmasq := func(t *testing.T, dir, port string) {
		servesTheCluster(t, dir, port, "dnsmasq", "--no-daemon", "--conf-file=lines", "--addn-hosts="+filepath.Join(dir, "hosts"), "--no-hosts", "--no-resolv",
			"--bind-interfaces", "--listen-address=127.0.0.1", "--port="+port)
	}
	written := r.Now().PiHole
	with("Pi-hole's lists in dnsmasq", map[string]string{"lines": strings.Join(written.Lines, "\n"), "hosts": strings.Join(written.Hosts, "\n")}, dnsmasq)
	with("pasted into dnsmasq", map[string]string{"lines": paste("dnsmasq"), "hosts": ""}, dnsmasq)
	with("pasted into Unbound", map[string]string{"conf": fmt.Sprintf(unboundConfig, "PORT", `local-zone: "." refuse`, paste("unbound"))}, func(t *testing.T, dir, port string) {
		servesTheCluster(t, dir, port, "unbound", "-d", "-c", filepath.Join(dir, "conf"))
	})
	with("pasted into a zone", map[string]string{"zone": "$TTL 60\n@ SOA ns hostmaster 1 60 60 600 60\n@ NS ns\nns A 192.0.2.13\n" + paste("zone")}, func(t *testing.T, dir, _ string) {
		loaded := strings.Join(strings.Fields(runProgram(t, "named-checkzone", "-i", "local", "-D", world.Domain, filepath.Join(dir, "zone"))), " ")
		mentions(t, loaded, "*.apps.sno.lab.example. 60 IN A 192.0.2.50", "api-int.sno.lab.example. 60 IN A 192.0.2.50")
	})
}
