package lab_test

import (
	"crypto/hmac"
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
)

const rowID = "11111111-2222-4333-8444-555555555555"

func (b *testLab) opnsense(path, body string) response {
	b.t.Helper()
	login := base64.StdEncoding.EncodeToString([]byte(b.secret("opnsense-key") + ":" + b.secret("opnsense-secret")))
	return b.do("POST", "https://gate.lab.example/api/unbound/"+path, body, "Authorization", "Basic "+login, "Content-Type", "application/json")
}

func override(host, domain string) string {
	return fmt.Sprintf(`{"host":{"hostname":%q,"domain":%q,"server":"192.0.2.50"}}`, host, domain)
}

func (b *testLab) dme(method, path, body string) response {
	b.t.Helper()
	date := time.Now().UTC().Format(http.TimeFormat)
	mac := hmac.New(sha1.New, []byte(b.secret("dme-secret")))
	mac.Write([]byte(date))
	return b.do(method, "https://api.dnsmadeeasy.com/V2.0/dns/managed/"+path, body, "Content-Type", "application/json",
		"x-dnsme-apiKey", b.secret("dme-key"), "x-dnsme-requestDate", date, "x-dnsme-hmac", fmt.Sprintf("%x", mac.Sum(nil)))
}

// query asks a server for an address, over the wire.
func (b *testLab) query(network, server, name string) string {
	conn := must(b.Dial(b.t.Context(), network, server+":53"))
	defer conn.Close()
	client := dns.Client{Timeout: time.Minute}
	reply, _, err := client.ExchangeWithConn(new(dns.Msg).SetQuestion(name+".", dns.TypeA), &dns.Conn{Conn: conn})
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(dns.RcodeToString[reply.Rcode], reply.Answer)
}

func TestOPNsenseRefuses(t *testing.T) {
	b := open(t, lab.Options{})
	b.expect(b.opnsense("service/reconfigure", ""), "400 ", "Invalid JSON syntax")
	b.expect(b.opnsense("settings/addHostOverride", `{"hostname":"a"}`), `200 OK {"result":"failed"}`)
	b.expect(b.opnsense("settings/addHostOverride", override("*.apps", "lab.example.")), "200 ", `"host.hostname"`, `"host.domain"`)
	b.expect(b.opnsense("settings/addHostOverride", `{"host":{"rr":{"A":{}}}}`), "500 ")
	b.expect(b.opnsense("settings/delHostOverride/"+rowID, "{}"), "not found")
	b.expect(b.opnsense("settings/searchHostOverride", "{}"), `"rr":"A"`, `"_children":[{`)
	b.update(func(w *world.World) { w.OPNsense.Version = "23.7.12" })
	b.expect(b.opnsense("settings/searchHostOverride", "{}"), `"rr":"A (IPv4 address)"`)
	b.expect(b.opnsense("settings/setHostOverride/"+rowID, override("a", "lab.example")), `"failed"`)
	b.update(func(w *world.World) { w.OPNsense.Privileges = []string{"page-services-dnsresolver-overrides"} })
	b.expect(b.opnsense("service/reconfigure", "{}"), "403 ")
	b.expect(b.opnsense("settings/search_host_override", "{}"), "403 ")
	for _, entry := range must(b.Requests()) {
		if entry.Write {
			t.Errorf("%s is logged as a write", entry.Path)
		}
	}
}

func TestUnboundFollowsReconfigure(t *testing.T) {
	b := open(t, lab.Options{})
	b.expect(b.opnsense("settings/addHostOverride", override("*", "apps.sno.lab.example")), `"uuid"`)
	b.expect(b.query("udp", "192.0.2.1", "a.b.apps.sno.lab.example"), "NXDOMAIN")
	b.expect(b.opnsense("service/reconfigure", "{}"), `"ok"`)
	b.expect(b.query("udp", "192.0.2.1", "a.b.apps.sno.lab.example"), "NOERROR", "192.0.2.50")

	// A row below a wildcard stops the resolver, and the API calls that a success.
	b.expect(b.opnsense("settings/setHostOverride/"+rowID, override("console", "apps.sno.lab.example")), `"saved"`)
	b.expect(b.opnsense("service/reconfigure", "{}"), `"ok"`)
	b.expect(b.opnsense("service/status", "{}"), "stopped")
	b.expect(b.dial("gate.lab.example:443"), "server misbehaving")
	b.expect(b.dial("192.0.2.1:443"), "open")

	b.expect(b.opnsense("settings/delHostOverride/"+rowID, "{}"), "deleted")
	b.opnsense("service/reconfigure", "{}")
	b.expect(b.dial("gate.lab.example:443"), "open")
}

func TestRebindProtectionHidesUpstreamAnswers(t *testing.T) {
	b := open(t, lab.Options{})
	b.update(func(w *world.World) {
		w.OPNsense.RebindProtection = true
		w.Network.Upstream = []world.RR{{Name: "*.home.example", Type: "A", Value: "192.0.2.50"}}
	})
	b.expect(b.query("tcp", "9.9.9.9", "x.y.home.example"), "192.0.2.50")
	b.expect(b.query("tcp", "192.0.2.1", "x.y.home.example"), "NOERROR[]")
}

func TestDNSMadeEasy(t *testing.T) {
	const records, wildcard = "870001/records", `{"name":"*.apps.sno","type":"A","value":"203.0.113.7","ttl":300}`
	b := open(t, lab.Options{})
	b.expect(b.dme("GET", "name?domainname=sno.lab.example", ""), "404 ", "<html>")
	b.expect(b.dme("GET", "name?domainname=lab.example", ""), `"id":870001`, "ns0.dnsmadeeasy.com")
	b.expect(b.dme("POST", records, wildcard), "201 ", `"id":10200010`)
	b.expect(b.dme("POST", records, wildcard), "400 ", "already exists")
	b.expect(b.dme("PUT", records+"/10200010", wildcard), "400 ")
	b.expect(b.query("udp", "ns0.dnsmadeeasy.com", "x.apps.sno.lab.example"), "300", "203.0.113.7")
	b.expect(b.query("udp", "ns0.dnsmadeeasy.com", "x.sno.lab.example"), "NXDOMAIN")
	b.expect(b.query("udp", "ns0.dnsmadeeasy.com", "quay.io"), "REFUSED")

	b.update(func(w *world.World) { w.DME.PageSize = 3 })
	b.expect(b.dme("GET", records+"?page=1", ""), `"data":[{"id":10200010`, `"totalPages":2`, `"totalRecords":4`)
	b.update(func(w *world.World) { w.DME.Limit = 2 })
	b.expect(b.dme("GET", records, ""), `400 Bad Request {"error":["Rate limit exceeded"]}`)
	b.update(func(w *world.World) { w.DME.Skew = time.Hour })
	b.expect(b.dme("GET", records, ""), "403 ", "too far out of sync")
}
